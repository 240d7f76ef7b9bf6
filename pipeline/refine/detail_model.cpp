#include "pipeline/refine/detail_model.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/refine/arrays.hpp"
#include "pipeline/refine/tune.hpp"
#include "stages/filter/truncation.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

/// The base is projected on its own grid, but interpolated onto the fine one. The two agree only where it is smooth,
/// so it is blurred a little, and bone and metal are left to the fine volume.
Volume smooth_base(Operators& operators, const WholeBody& body, const Grid& fine) {
  const float kDensest = tune("cap", 1.5F);  // Of the tissue.
  const double kBlur = tune("bblur", 0.5);
  const Grid& grid = body.volume.grid;
  const Volume base = clone(operators, body.volume), spare = operators.make_volume(grid);
  const Vec3 low = grid.index_of(fine.origin);
  const Vec3 high = grid.index_of(fine.position(fine.size[0] - 1, fine.size[1] - 1, fine.size[2] - 1));
  CapValues cap{.values = elements_of(base), .most = kDensest * body.tissue};
  for (int axis = 0; axis < 3; ++axis) {
    cap.first[axis] = std::clamp(static_cast<int>(std::ceil(low[axis])), 0, grid.size[axis]);
    cap.size[axis] =
        std::clamp(static_cast<int>(std::floor(high[axis])) + 1, cap.first[axis], grid.size[axis]) - cap.first[axis];
  }
  operators.apply(cap);
  blur(operators, elements_of(base), elements_of(base), elements_of(spare), {kBlur, kBlur, kBlur});
  return base;
}

}  // namespace

DetailModel::DetailModel(Operators& operators, const BeamModel& beam, const MeasuredViews& views, const WholeBody& body,
                         const ScanShape& shape, const Grid& grid)
    : operators_(operators),
      beam_(beam),
      views_(views),
      base_(operators.make_volume(grid)),
      base_attenuation_(zeros_like(operators, views.integrals)),
      rays_(zeros_like(operators, views.integrals)) {
  const Volume wide = smooth_base(operators, body, grid);
  resample(operators, wide, base_);
  operators.project(wide, base_attenuation_, rays_.all_views());
  if (!beam.has_spectrum()) return;
  base_hardness_ = views.shrunk_for(operators, shape, wide.grid).integrals;
  operators.apply(FindHardness{elements_of(wide), {}, elements_of(wide), beam.hardness()});
  operators.project(wide, base_hardness_, rays_.all_views());
}

const ProjectionStack& DetailModel::residuals_of_base() {
  operators_.apply(Fill{elements_of(rays_), 0});
  hardness_ = {};
  return compare(0);
}

const ProjectionStack& DetailModel::weighted_residuals(const Volume& volume, const Volume& spare) {
  operators_.apply(WeightedSum{elements_of(spare), 1, elements_of(volume), -1, elements_of(base_)});
  operators_.project(spare, rays_, rays_.all_views());
  if (beam_.has_spectrum()) {
    if (!hardness_.data) hardness_ = zeros_like(operators_, rays_);
    operators_.apply(FindHardness{elements_of(volume), elements_of(base_), elements_of(spare), beam_.hardness()});
    operators_.project(spare, hardness_, rays_.all_views());
  }
  return compare(beam_.usual_variance() * tune("uv", 1));
}

const ProjectionStack& DetailModel::compare(float usual_variance) {
  operators_.apply(FindResiduals{.model = beam_.rays(views_),
                                 .rays = elements_of(rays_),
                                 .hardness = elements_of(hardness_),
                                 .more_attenuation = elements_of(base_attenuation_),
                                 .more_hardness = elements_of(base_hardness_),
                                 .usual_variance = usual_variance});
  if (views_.open().table.exists()) operators_.apply(FadeIntoShade{elements_of(rays_), views_.open(), kFadePixels});
  return rays_;
}

}  // namespace conestream
