#pragma once

#include <array>

#include "core/geometry/grid.hpp"
#include "core/geometry/pose.hpp"
#include "stages/filter/sampling.hpp"
#include "stages/plan/orbit.hpp"
#include "stages/plan/view_plan.hpp"

namespace conestream {

/// A real pixel grid, after binning, at one pose.
struct Panel {
  Pose pose;
  int columns = 0, rows = 0;

  static Panel binned(const Pose& pose, const Detector& detector);

  /// Whether its columns, not its rows, run along the source's path.
  bool is_transposed(const SourceAxes& axes) const;

  /// The centres of the corner pixels: upper left, upper right, lower left, lower right, as seen from the source.
  std::array<Vec3, 4> corners(const SourceAxes& axes) const;
};

/// How many pixels the virtual detector has beyond the real one's size. Negative ones crop it.
struct Margins {
  int left = 0, right = 0, top = 0, bottom = 0;
};

/// The detector that every view is resampled onto. Its rows run along the source's path, which is where the filter
/// must run, and its columns along z, which is what makes backprojection fast. Unless `Sampling` says otherwise, it
/// shares the real panel's centre and pitch, so that an aligned panel needs no resampling.
class VirtualDetector {
 public:
  VirtualDetector(const Panel& panel, const Orbit& orbit, const Sampling& sampling = {}, Margins margins = {});

  int columns() const { return columns_; }
  int rows() const { return rows_; }
  const Pose& pose() const { return pose_; }

  std::array<double, 2> project(Vec3 point) const { return pose_.project(point, columns_, rows_); }

  /// The distance from the source to a point, along the normal.
  double depth_of(Vec3 point) const { return dot(point - pose_.source, normal_); }

  double pixel_mm_at_axis() const { return norm(pose_.column_step) * depth_of(orbit_.center) / depth_of(pose_.center); }

  Rectification rectification() const;
  /// The real rows that rectification reads.
  Span panel_rows() const;
  VoxelProjection projection_of(const Grid& grid) const;

  /// Without their redundancy. `share_deg` is the arc that the view stands for.
  RayWeights weights(double share_deg) const;

 private:
  void line_up_columns(int real_columns);
  void line_up_rows();
  PixelAverage pixel_average(Vec3 per_column, Vec3 per_row, Vec3 first) const;
  Vec3 first_ray() const { return pose_.pixel(0, 0, columns_, rows_) - pose_.source; }

  Panel panel_;
  Orbit orbit_;
  Sampling sampling_;
  SourceAxes axes_;
  Vec3 normal_;
  Pose pose_;
  int columns_, rows_;
};

}  // namespace conestream
