#include "stages/filter/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "stages/filter/ramp.hpp"

namespace conestream {
namespace {

/// A pixel's own width and backprojection's interpolation together blur as much as an average over this many pixels.
/// Smaller voxels are therefore averages already.
constexpr double kInherentWidth = std::numbers::sqrt3;

/// Resampling blurs a little on top of backprojection's own interpolation. Where voxels are fine enough to show that,
/// finer virtual pixels win it back.
double plain_pitch(const PanelAtAxis& panel, double voxel_width) {
  constexpr double kRefinement = 1.4, kFineVoxel = 1.5;
  return panel.is_resampled && voxel_width < kFineVoxel ? 1 / kRefinement : 1;
}

/// Two columns a voxel lose nothing that the voxel could show. Pairs of pixels are binned sooner than that, once the
/// window and the voxel together leave little of the frequencies that binning cuts off.
int columns_to_bin(double voxel_width, const Filter& filter, int panel_columns) {
  constexpr double kColumnsPerVoxel = 1.95, kLeastColumnsPerVoxel = 1.2;
  constexpr double kNyquistOfPairs = 0.25, kWeakResponse = 0.25;
  constexpr int kLeastColumns = 32;
  const bool bins_pairs =
      voxel_width >= 2 * kLeastColumnsPerVoxel && smoothing_at(kNyquistOfPairs, filter, voxel_width) <= kWeakResponse;
  const int count = std::max(static_cast<int>(voxel_width / kColumnsPerVoxel), bins_pairs ? 2 : 1);
  return std::clamp(panel_columns / kLeastColumns, 1, count);
}

/// With a whole number of rows a slice, a thin plate keeps its mass wherever it lies. Interpolating between two rows a
/// slice widens the slice by a fifth. That would show in slices much thicker than their pixels, which get four.
int rows_per_slice(double slice_height, Vec3 voxel_mm) {
  constexpr int kUsual = 2, kThick = 4;
  return slice_height >= kThick && voxel_mm.z >= 2 * std::min(voxel_mm.x, voxel_mm.y) ? kThick : kUsual;
}

}  // namespace

Sampling choose_sampling(const PanelAtAxis& panel, const Grid& grid, const Filter& filter) {
  const Vec3 voxel = grid.voxel_mm();
  const double shorter = std::min(voxel.x, voxel.y) / panel.pixel_mm[0];
  const double longer = std::min<double>(std::max(voxel.x, voxel.y) / panel.pixel_mm[0], panel.columns);
  const double height = std::min<double>(voxel.z / panel.pixel_mm[1], panel.rows);
  Sampling sampling{.column_pitch = plain_pitch(panel, shorter), .row_pitch = plain_pitch(panel, shorter)};
  if (shorter > kInherentWidth) {
    sampling.voxel_width = shorter;
    sampling.column_pitch = columns_to_bin(shorter, filter, panel.columns);
  }
  // The squares of the widths of two averages add up.
  constexpr double kNearlySquare = 1.05;
  if (const double averaged = std::max(shorter, kInherentWidth); longer > kNearlySquare * averaged) {
    sampling.long_side = std::sqrt(longer * longer - averaged * averaged) * normalized(grid.step[voxel.y > voxel.x]);
  }
  if (height > kInherentWidth) {
    sampling.slice_height = height;
    sampling.row_pitch = height / rows_per_slice(height, voxel);
    const Vec3 center = grid.index_of(panel.center_mm);
    sampling.slice_center_mm = grid.position(center.x, center.y, std::round(center.z + 1e-6));
  }
  return sampling;
}

}  // namespace conestream
