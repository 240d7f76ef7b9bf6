#include "pipeline/refine/motion/linear_views.hpp"

#include "pipeline/refine/arrays.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {

LinearViews::LinearViews(Operators& operators, const ScanShape& shape, const BeamModel& beam,
                         const MeasuredViews& finest, const Volume& body, Vec3 voxel_mm) {
  constexpr double kBlur = 0.4;  // In voxels.
  const MeasuredViews views = finest.shrunk_for(operators, shape, Grid::centered({1, 1, 1}, voxel_mm / 2));
  const ProjectionStack attenuation = views.shrunk_for(operators, shape, body.grid).integrals;
  operators.project(body, attenuation, attenuation.all_views());
  ProjectionStack hardness;
  if (beam.has_spectrum()) {
    const Volume voxels = operators.make_volume(body.grid);
    operators.apply(FindHardness{elements_of(body), {}, elements_of(voxels), beam.hardness()});
    hardness = zeros_like(operators, attenuation);
    operators.project(voxels, hardness, hardness.all_views());
  }

  integrals = zeros_like(operators, views.integrals);
  weights = zeros_like(operators, views.integrals);
  operators.apply(LineariseViews{beam.rays(views), elements_of(attenuation), elements_of(hardness),
                                 elements_of(integrals), elements_of(weights),
                                 beam.usual_variance() / views.merged_pixels});

  const double column_mm = shape.column_mm * shape.columns / integrals.columns;
  const double row_mm = shape.row_mm * shape.rows / integrals.rows;
  const Vec3 voxel_in_pixels = shape.is_transposed ? Vec3{voxel_mm.z / column_mm, voxel_mm.x / row_mm, 0}
                                                   : Vec3{voxel_mm.x / column_mm, voxel_mm.z / row_mm, 0};
  blur(operators, elements_of(integrals), elements_of(integrals), elements_of(views.integrals),
       kBlur * voxel_in_pixels);
}

}  // namespace conestream
