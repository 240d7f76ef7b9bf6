#include "pipeline/refine/body/foreign_metal.hpp"

#include <algorithm>

#include "pipeline/refine/arrays.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {

bool remove_foreign_metal(Operators& operators, const BeamModel& beam, const Volume& body, float tissue,
                          const Volume& beyond, const MeasuredViews& coarse, const MeasuredViews& finest) {
  constexpr float kDenserThanBone = 2.4F;  // Of the tissue, in a coarse voxel.
  constexpr float kLeastShadow = 1;        // It takes 2 mm of steel, or 35 mm of solid bone.
  constexpr float kSureShadow = 2;         // A thigh with its bone stays under this.
  constexpr int kWidestShadow = 6;         // In coarse pixels, each way.
  constexpr double kLeastShare = 0.002;    // Of the pixels. Fewer are a wire in the field, seen from its end.
  const std::vector<int> views = coarse.integrals.all_views();
  const ProjectionStack residuals = zeros_like(operators, coarse.integrals), paths = zeros_like(operators, residuals);
  const ProjectionStack marked_views = zeros_like(operators, residuals);
  const Volume marked = operators.make_volume(body.grid), widened = operators.make_volume(body.grid);
  operators.project(body, residuals, views);
  operators.apply(FindResiduals{.model = beam.rays(coarse), .rays = elements_of(residuals)});
  operators.apply(MarkDense{elements_of(body), elements_of(beyond), elements_of(marked), kDenserThanBone * tissue});
  operators.apply(Dilate{elements_of(marked), elements_of(widened), {1, 1, 1}});
  operators.project(widened, paths, views);
  const Elements marks = elements_of(marked_views);
  const auto mark_above = [&](float height) {
    operators.apply(MarkForeignShadows{elements_of(coarse.integrals), elements_of(residuals), elements_of(paths), marks,
                                       kWidestShadow, height});
  };

  constexpr int kSamples = 100'000;
  mark_above(kSureShadow * beam.tissue_scale(tissue).contrast);
  const std::vector<float> samples = samples_of(operators, marks, kSamples);
  if (static_cast<double>(std::ranges::count(samples, 1.0F)) < kLeastShare * static_cast<double>(samples.size()))
    return false;
  mark_above(kLeastShadow);
  operators.apply(Dilate{marks, elements_of(residuals), {1, 1, 0.5F}});
  const int reach = std::max(finest.integrals.columns, finest.integrals.rows) / 3;
  operators.apply(BridgeMarked{elements_of(finest.integrals), elements_of(residuals), reach});
  return true;
}

}  // namespace conestream
