#include "pipeline/refine/detail/detail_model.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/refine/arrays.hpp"
#include "stages/filter/truncation.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

/// The body that the fine volume starts from. Within that volume it keeps only its broad shape. Its streaks, which come
/// from few views or from metal, would be hard to get rid of later.
Volume smooth_base(Operators& operators, const WholeBody& body, const ScanShape& shape, const Grid& fine) {
  constexpr float kDensest = 1.5F;  // Of the tissue.
  constexpr double kBroad = 0.06;   // Of the field's radius.
  const Grid& grid = body.volume.grid;
  const Volume base = clone(operators, body.volume), broad = operators.make_volume(grid);
  const Volume spare = operators.make_volume(grid);
  const Vec3 voxel = grid.voxel_mm(), center = grid.index_of(shape.field.center());
  const double radius_mm = shape.field_width_mm / 2, blur_mm = kBroad * radius_mm;
  const Vec3 low = grid.index_of(fine.origin);
  const Vec3 high = grid.index_of(fine.position(fine.size[0] - 1, fine.size[1] - 1, fine.size[2] - 1));

  CapValues cap{.values = elements_of(base), .most = kDensest * body.tissue};
  FlattenField flatten{elements_of(base),
                       elements_of(broad),
                       {static_cast<float>(center.x), static_cast<float>(center.y)},
                       static_cast<float>(radius_mm / voxel.x)};
  for (int axis = 0; axis < 3; ++axis) {
    cap.first[axis] = std::clamp(static_cast<int>(std::ceil(low[axis])), 0, grid.size[axis]);
    const int end = std::clamp(static_cast<int>(std::floor(high[axis])) + 1, cap.first[axis], grid.size[axis]);
    cap.size[axis] = end - cap.first[axis];
    flatten.low[axis] = static_cast<float>(low[axis]);
    flatten.high[axis] = static_cast<float>(high[axis]);
  }
  operators.apply(cap);
  blur(operators, elements_of(base), elements_of(broad), elements_of(spare),
       {blur_mm / voxel.x, blur_mm / voxel.y, blur_mm / voxel.z});
  operators.apply(flatten);
  // The base is projected on its own grid, but interpolated onto the fine one. The two agree only if it is smooth.
  blur(operators, elements_of(base), elements_of(base), elements_of(spare), {0.5, 0.5, 0.5});
  return base;
}

}  // namespace

DetailModel::DetailModel(Operators& operators, const BeamModel& beam, const MeasuredViews& views, const WholeBody& body,
                         const ScanShape& shape, const Grid& grid)
    : operators_(operators),
      beam_(beam),
      views_(views),
      fan_axis_(shape.is_transposed ? 1 : 0),
      base_(operators.make_volume(grid)),
      base_attenuation_(zeros_like(operators, views.integrals)),
      rays_(zeros_like(operators, views.integrals)) {
  const Volume wide = smooth_base(operators, body, shape, grid);
  resample(operators, wide, base_);
  operators.project(wide, base_attenuation_, rays_.all_views());
  if (!beam.has_spectrum()) return;
  base_hardness_ = views.shrunk_for(operators, shape, wide.grid).integrals;
  operators.apply(FindHardness{elements_of(wide), {}, elements_of(wide), beam.hardness()});
  operators.project(wide, base_hardness_, rays_.all_views());
}

const ProjectionStack& DetailModel::residuals_of_base() {
  operators_.apply(comparison());
  return faded();
}

const ProjectionStack& DetailModel::weighted_residuals(const Volume& volume, const Volume& spare) {
  project(volume, spare, nullptr);
  FindResiduals step = comparison();
  step.usual_variance = usual_variance();
  operators_.apply(step);
  return faded();
}

const ProjectionStack& DetailModel::residuals_with(const Metal& metal) {
  if (!hardness_.data) hardness_ = zeros_like(operators_, rays_);
  operators_.apply(Fill{elements_of(rays_), 0});
  if (beam_.has_spectrum()) operators_.project(metal.hardness(), hardness_, rays_.all_views());
  return compare_with(metal);
}

const ProjectionStack& DetailModel::residuals_with(const Metal& metal, const Volume& volume, const Volume& spare) {
  project(volume, spare, &metal);
  return compare_with(metal);
}

const ProjectionStack& DetailModel::compare_with(const Metal& metal) {
  if (!metal_paths_.data) metal_paths_ = zeros_like(operators_, rays_);
  operators_.project(metal.excess(), metal_paths_, rays_.all_views());
  FindResiduals step = comparison();
  constexpr float kErrorWithSpectrum = 0.01F, kErrorWithout = 0.2F;
  step.metal = {elements_of(metal_paths_), beam_.has_spectrum() ? kErrorWithSpectrum : kErrorWithout};
  step.usual_variance = usual_variance();
  step.weights = elements_of(hardness_);
  operators_.apply(step);
  return faded();
}

const ProjectionStack& DetailModel::weighted() {
  operators_.apply(Multiply{elements_of(rays_), elements_of(hardness_)});
  return faded();
}

const ProjectionStack& DetailModel::weighted_and_bridged() {
  constexpr int kWidestGaps = 16;  // So many of the widest gap that can be bridged fit across the panel.
  const int reach = std::max(elements_of(rays_).size[fan_axis_] / kWidestGaps, 4);
  operators_.apply(
      BridgeResiduals{elements_of(rays_), elements_of(hardness_), elements_of(metal_paths_), fan_axis_, reach});
  std::swap(rays_, metal_paths_);
  return faded();
}

float DetailModel::usual_variance() const {
  constexpr float kModelError = 0.01F;  // No ray is surer than this, however many photons it has.
  return beam_.usual_variance() + kModelError * kModelError;
}

void DetailModel::project(const Volume& volume, const Volume& spare, const Metal* metal) {
  operators_.apply(WeightedSum{elements_of(spare), 1, elements_of(volume), -1, elements_of(base_)});
  operators_.project(spare, rays_, rays_.all_views());
  if (!beam_.has_spectrum()) return;
  if (!hardness_.data) hardness_ = zeros_like(operators_, rays_);
  operators_.apply(FindHardness{elements_of(volume), elements_of(base_), elements_of(spare), beam_.hardness()});
  if (metal != nullptr) metal->add_hardness_to(spare);
  operators_.project(spare, hardness_, rays_.all_views());
}

FindResiduals DetailModel::comparison() const {
  return {.model = beam_.rays(views_),
          .rays = elements_of(rays_),
          .hardness = beam_.has_spectrum() ? elements_of(hardness_) : Elements{},
          .more_attenuation = elements_of(base_attenuation_),
          .more_hardness = elements_of(base_hardness_)};
}

const ProjectionStack& DetailModel::faded() {
  if (views_.open().table.exists()) operators_.apply(FadeIntoShade{elements_of(rays_), views_.open(), kFadePixels});
  return rays_;
}

}  // namespace conestream
