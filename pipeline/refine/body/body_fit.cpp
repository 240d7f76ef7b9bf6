#include "pipeline/refine/body/body_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "pipeline/refine/arrays.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {

BodyFit::BodyFit(Operators& operators, const BeamModel& beam, const MeasuredViews& views, const Grid& grid, int subsets,
                 int views_a_subset)
    : operators_(operators),
      beam_(beam),
      views_(views),
      coverage_(operators.make_volume(grid)),
      backprojection_(operators.make_volume(grid)),
      rays_(zeros_like(operators, views.integrals)),
      lengths_(zeros_like(operators, views.integrals)) {
  constexpr int kFewestViewsASubset = 4;
  const int count = rays_.views();
  subsets = std::clamp(count / kFewestViewsASubset, 1, subsets);
  const int stride = std::max(subsets, count / views_a_subset);
  operators.apply(MarkOpenPixels{elements_of(rays_), views.open()});
  for (int index = 0; index < subsets; ++index) {
    Subset subset{{index * stride / subsets, stride}, {}, operators.make_volume(grid)};
    for (int view = subset.pattern.first; view < count; view += stride) subset.views.push_back(view);
    operators.backproject(rays_, subset.step_sizes, subset.views);
    operators.apply(WeightedSum{elements_of(coverage_), 1, elements_of(coverage_), 1, elements_of(subset.step_sizes)});
    used_views_.insert(used_views_.end(), subset.views.begin(), subset.views.end());
    subsets_.push_back(std::move(subset));
  }
  std::ranges::sort(used_views_);
  for (const Subset& subset : subsets_) {
    operators.apply(
        FindStepSizes{elements_of(subset.step_sizes), elements_of(coverage_), 1.0F / static_cast<float>(subsets)});
  }
  // Each subset should look from where the last ones did not.
  std::ranges::sort(subsets_, {}, [&](const Subset& subset) {
    return std::fmod(std::ceil(static_cast<double>(subset.pattern.first) * subsets / stride) * std::numbers::phi, 1);
  });
}

void BodyFit::set_mobility(const Volume& mobility) {
  mobility_ = mobility;
  operators_.project(mobility, lengths_, used_views_);
}

void BodyFit::update_hardness(const Volume& body) {
  const Elements own = elements_of(backprojection_);
  operators_.apply(FindHardness{elements_of(body), {}, own, beam_.hardness()});
  // A sweep makes up for any error in the hardness. With a soft beam it overdoes that, and both would swing.
  const float share = hardness_.data ? 1 / std::max(beam_.bone_gain(), 1.0F) : 1;
  if (!hardness_.data) {
    hardness_ = operators_.make_volume(body.grid);
    hardness_integrals_ = zeros_like(operators_, rays_);
  }
  operators_.apply(WeightedSum{elements_of(hardness_), 1 - share, elements_of(hardness_), share, own});
  operators_.apply(Fill{own, 0});
  operators_.project(hardness_, hardness_integrals_, used_views_);
}

void BodyFit::sweep(const Volume& body) {
  if (beam_.has_spectrum()) update_hardness(body);
  for (const Subset& subset : subsets_) {
    operators_.project(body, rays_, subset.views);
    operators_.apply(FindResiduals{.model = beam_.rays(views_),
                                   .rays = elements_of(rays_),
                                   .hardness = elements_of(hardness_integrals_),
                                   .lengths = elements_of(lengths_),
                                   .least_length = static_cast<float>(2 * body.grid.voxel_mm().x),
                                   .views = subset.pattern});
    operators_.backproject(rays_, backprojection_, subset.views);
    operators_.apply(AddBackprojection{elements_of(body), elements_of(backprojection_), elements_of(subset.step_sizes),
                                       elements_of(mobility_)});
  }
}

}  // namespace conestream
