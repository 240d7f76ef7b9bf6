#include "pipeline/refine/detail/fine_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "stages/filter/ramp.hpp"

namespace conestream {
namespace {

/// What linear interpolation leaves of a frequency, in cycles a sample.
double interpolation_blur(double cycles) { return std::pow(smoothing_at(cycles, {Window::ram_lak}, 1), 2); }

/// The largest gain of the ramp, in cycles a pixel, with its window and with the blur of projecting and backprojecting.
double peak_gain(const Filter& filter, double voxel_in_pixels) {
  constexpr int kSteps = 32;
  double peak = 0;
  for (int step = 1; step <= kSteps; ++step) {
    const double cycles = 0.5 * step / kSteps;
    peak = std::max(peak, cycles * smoothing_at(cycles, filter, 0) * interpolation_blur(cycles) *
                              interpolation_blur(cycles * voxel_in_pixels));
  }
  return peak;
}

}  // namespace

FinePlan::FinePlan(const Setup& setup, const ScanShape& shape) : filter(setup.filter) {
  constexpr double kWidestPixel = 1.05;  // In voxels.
  constexpr int kMargin = 4, kFewestPixels = 16;
  const Grid& wanted = setup.volume.grid;
  const Vec3 voxel = wanted.voxel_mm();
  const double pixel_mm = std::max(shape.column_mm, shape.row_mm);
  binning = static_cast<int>(kWidestPixel * std::min({voxel.x, voxel.y, voxel.z}) / pixel_mm);
  binning = std::max(std::min(binning, std::min(shape.columns, shape.rows) / kFewestPixels), 1);
  grain_mm = binning * std::min(shape.column_mm, shape.row_mm);
  if (const double cutoff = filter.cutoff * binning; binning > 1) {
    filter = cutoff > 1.5 ? Filter{Window::shepp_logan} : Filter{filter.window, std::min(cutoff, 1.0)};
  }

  const double radius = shape.field.outer_radius_mm();
  const Vec3 center = shape.field.center();
  const Stretch heights = shape.heights_within(shape.orbit.tilt_deg() > 0.1 ? radius : 0);
  const double lean = radians(shape.orbit.tilt_deg()) * (heights.high - heights.low) / 2;
  const Vec3 low = wanted.index_of({center.x - radius - lean, center.y - radius - lean, heights.low});
  const Vec3 high = wanted.index_of({center.x + radius + lean, center.y + radius + lean, heights.high});
  grid = wanted;
  for (int axis = 0; axis < 3; ++axis) {
    const auto within = [&](double index) { return static_cast<int>(std::clamp(index, 0.0, wanted.size[axis] - 1.0)); };
    first[axis] = within(low[axis]) - kMargin;
    grid.size[axis] = within(high[axis] + 1) + kMargin + 1 - first[axis];
  }
  grid.origin = wanted.position(first[0], first[1], first[2]);

  const double reach_mm = std::max(2.1 * grain_in_voxels().x * voxel.x, 0.02 * radius);
  metal_reach = {reach_mm / voxel.x, reach_mm / voxel.y, reach_mm / voxel.z};
  const double width_mm = std::max(grid.size[0] * voxel.x, grid.size[1] * voxel.y);
  sparseness = radians(shape.widest_step_deg) * width_mm / grain_mm * peak_gain(filter, voxel.x / grain_mm);
}

Vec3 FinePlan::grain_in_voxels() const {
  const Vec3 voxel = grid.voxel_mm();
  const double grain = std::max(grain_mm, std::min({voxel.x, voxel.y, voxel.z}));
  return {grain / voxel.x, grain / voxel.y, grain / voxel.z};
}

double FinePlan::noise_for(double variance, int views) const {
  constexpr int kSteps = 32;
  double power = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double cycles = 0.5 * (step + 0.5) / kSteps;
    power += std::pow(cycles * smoothing_at(cycles, filter, 0) * interpolation_blur(cycles), 2) / kSteps;
  }
  return std::numbers::pi * std::sqrt(variance * power / views) / grain_mm;
}

}  // namespace conestream
