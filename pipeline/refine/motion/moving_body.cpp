#include "pipeline/refine/motion/moving_body.hpp"

#include <algorithm>
#include <cstring>

#include "pipeline/refine/arrays.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

UprightDetector detector_for(const ScanShape& shape, const ProjectionStack& panel, Vec3 voxel_mm) {
  constexpr int kHalfFanMargin = 4;  // FDK wants that many columns beyond the axis.
  double width_mm = shape.columns * shape.column_mm, height_mm = shape.rows * shape.row_mm;
  if (shape.is_transposed) std::swap(width_mm, height_mm);
  const int columns = std::max(static_cast<int>(std::lround(width_mm / voxel_mm.x)), 1);
  const int rows = std::max(static_cast<int>(std::lround(height_mm / voxel_mm.z)), 1);
  return {shape.field.center(),
          columns + (shape.is_half_fan ? 2 * kHalfFanMargin : 0),
          rows,
          width_mm / columns,
          height_mm / rows,
          panel.columns,
          panel.rows};
}

const UprightView* views_in(const Volume& table) { return static_cast<const UprightView*>(table.data.get()); }

}  // namespace

MovingBody::MovingBody(Operators& operators, const ScanShape& shape, const LinearViews& views, const Grid& grid,
                       const Volume& start, float tissue)
    : operators_(operators),
      shape_(shape),
      views_(views),
      detector_(detector_for(shape, views.integrals, grid.voxel_mm())),
      tissue_(tissue) {
  for (Volume* volume : {&volume_, &before_, &spare_, &other_spare_}) *volume = operators.make_volume(grid);
  resample(operators, start, volume_);
  operators.copy(volume_, before_);
  const auto make_stack = [&] { return operators.make_stack(detector_.columns, detector_.rows, shape.poses); };
  for (ProjectionStack* stack : {&measured_, &weights_, &residuals_, &blurred_, &spare_views_}) *stack = make_stack();
  std::ranges::generate(details_, make_stack);
}

double MovingBody::faint_detail() const {
  constexpr double kVoxelsOfTissue = 0.3;
  return std::pow(kVoxelsOfTissue * detector_.column_mm * tissue_, 2) * static_cast<double>(measured_.pixel_count());
}

void MovingBody::follow(const Path& path) {
  constexpr int kFloats = sizeof(UprightView) / sizeof(float);
  const std::vector<Pose> panels = seen_from(path, detector_.pivot, views_.integrals.poses);
  std::vector<float> table(panels.size() * kFloats);
  for (std::size_t view = 0; view < panels.size(); ++view) {
    residuals_.poses[view] = detector_.pose_for(panels[view]);
    const UprightView upright = detector_.view_for(panels[view]);
    std::memcpy(&table[view * kFloats], &upright, sizeof upright);
  }
  for (ProjectionStack& stack : details_) stack.poses = residuals_.poses;
  upright_views_ = uploaded(operators_, table, {kFloats, residuals_.views(), 1});
  operators_.apply(SetViewsUpright{elements_of(views_.integrals), elements_of(views_.weights), views_in(upright_views_),
                                   elements_of(measured_), elements_of(weights_)});
}

void MovingBody::fit(float momentum, int flattenings) {
  constexpr float kEdge = 0.06F;  // Of the tissue's value.
  // On a short arc, FDK gives level stripes back up to twice over. With full steps and momentum they would grow.
  constexpr float kStep = 0.75F, kFlatteningRate = 0.125F;
  // Few views also give fine patterns along their rays back many times over.
  constexpr double kPeakOfRamp = 0.17;
  const int width = std::max(volume_.grid.size[0], volume_.grid.size[1]);
  const auto sparseness = static_cast<float>(std::max(kPeakOfRamp * radians(shape_.widest_step_deg) * width, 1.0));

  const Elements before = elements_of(before_), flatness = elements_of(other_spare_);
  operators_.apply(WeightedSum{before, 1 + momentum, elements_of(volume_), -momentum, before});
  std::swap(volume_, before_);
  operators_.project(volume_, residuals_, residuals_.all_views());
  operators_.apply(WeighResiduals{elements_of(residuals_), elements_of(measured_), elements_of(weights_)});
  operators_.fdk(residuals_, spare_, residuals_.all_views(), {Window::ram_lak}, true);
  operators_.apply(WeightedSum{elements_of(volume_), 1, elements_of(volume_), kStep / sparseness, elements_of(spare_)});
  for (int index = 0; index < flattenings; ++index) {
    if (index % 3 == 0) operators_.apply(FindFlatness{elements_of(volume_), flatness, kEdge * tissue_});
    operators_.apply(Flatten{elements_of(volume_), flatness, elements_of(spare_), kFlatteningRate / sparseness});
    std::swap(volume_, spare_);
  }
}

void MovingBody::keep_detail(const ProjectionStack& stack) {
  constexpr double kBlur = 2.5;  // In pixels. What it takes away is the detail.
  const Elements views = elements_of(stack), blurred = elements_of(blurred_);
  operators_.copy(stack, blurred_);
  blur(operators_, blurred, blurred, elements_of(spare_views_), {kBlur, kBlur, 0});
  operators_.apply(WeightedSum{views, 1, views, -1, blurred});
}

std::vector<ViewSums> MovingBody::compare() {
  constexpr double kStrongDetail = 0.6;  // In voxels of tissue.
  operators_.project(volume_, details_[0], residuals_.all_views());
  operators_.copy(details_[0], residuals_);
  operators_.apply(WeighResiduals{elements_of(residuals_), elements_of(measured_), elements_of(weights_)});
  const Vec3 first = volume_.grid.origin - detector_.pivot, voxel = volume_.grid.voxel_mm();
  for (int axis = 0; axis < 2; ++axis) {
    operators_.apply(WeighByPlace{elements_of(volume_), elements_of(spare_), axis, static_cast<float>(first[axis]),
                                  static_cast<float>(voxel[axis])});
    operators_.project(spare_, details_[1 + axis], residuals_.all_views());
  }
  keep_detail(residuals_);
  for (const ProjectionStack& stack : details_) keep_detail(stack);

  const int views = residuals_.views();
  const Volume by_column = operators_.make_volume({{residuals_.columns, ViewSums::kCount, views}});
  const Volume by_view = operators_.make_volume({{ViewSums::kCount, views, 1}});
  operators_.apply(SumViewColumns{.views = views_in(upright_views_),
                                  .detail = elements_of(details_[0]),
                                  .detail_by_x = elements_of(details_[1]),
                                  .detail_by_y = elements_of(details_[2]),
                                  .residuals = elements_of(residuals_),
                                  .weights = elements_of(weights_),
                                  .strong_detail = static_cast<float>(kStrongDetail * detector_.column_mm * tissue_),
                                  .sums = elements_of(by_column)});
  operators_.apply(SumRows{elements_of(by_column), elements_of(by_view)});
  const std::vector<float> values = downloaded(operators_, by_view);
  std::vector<ViewSums> sums(views);
  for (std::size_t view = 0; view < sums.size(); ++view) {
    std::copy_n(&values[view * ViewSums::kCount], ViewSums::kCount, sums[view].values);
  }
  return sums;
}

}  // namespace conestream
