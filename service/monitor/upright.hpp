#pragma once

#include <array>

#include "core/image.hpp"
#include "core/support/ascending_order.hpp"
#include "service/monitor/scan_monitor.hpp"

/// Pictures the way that people read them. This is the one place that decides left and right in the viewer.
namespace conestream {

/// Named for the world axis that each cuts across: x, y and z.
enum class Plane { sagittal, coronal, axial };

/// A grid that lies along the world's axes in any order and direction, recounted so that indices ascend along x, y, z.
class WorldAxes {
 public:
  explicit WorldAxes(const Grid& grid);

  const std::array<int, 3>& size() const { return order_.grid().size; }
  const std::array<double, 3>& voxel_mm() const { return voxel_mm_; }
  const std::array<double, 3>& first_mm() const { return first_mm_; }

  /// Calls `cut` with the grid's own axis and index, and lays its picture out as a radiologist expects:
  /// axial with x to the right and y down, coronal with x to the right and z up, sagittal with y to the right and z up.
  template <class Cut>
  auto slice(Plane plane, int index, const Cut& cut) const {
    const int through = static_cast<int>(plane), across = through == 0 ? 1 : 0, down = through == 2 ? 1 : 2;
    const auto stored =
        cut(order_.stored_axis(through), order_.descends(through) ? size()[through] - 1 - index : index);
    return reoriented(stored, {.transpose = order_.stored_axis(across) > order_.stored_axis(down),
                               .flip_columns = order_.descends(across),
                               .flip_rows = order_.descends(down) != (down == 2)});
  }

  /// The picture after each of `orientation`'s steps, with every `stride`th pixel kept.
  template <class Pixels>
  static auto reoriented(const Pixels& picture, Orientation orientation, int stride = 1) {
    const int columns = orientation.transpose ? picture.rows : picture.columns;
    const int rows = orientation.transpose ? picture.columns : picture.rows;
    Image<std::decay_t<decltype(picture.at(0, 0))>> result((columns - 1) / stride + 1, (rows - 1) / stride + 1);
    for (int row = 0; row < result.rows; ++row) {
      const int j = orientation.flip_rows ? rows - 1 - row * stride : row * stride;
      for (int column = 0; column < result.columns; ++column) {
        const int i = orientation.flip_columns ? columns - 1 - column * stride : column * stride;
        result.at(column, row) = orientation.transpose ? picture.at(j, i) : picture.at(i, j);
      }
    }
    return result;
  }

 private:
  AscendingOrder order_;
  std::array<double, 3> voxel_mm_{}, first_mm_{};
};

/// The frame as seen from the source, thinned to a few hundred pixels a side. Dense is bright, as on film.
Image<float> frame_picture(const LatestFrame& latest);

}  // namespace conestream
