#pragma once

#include <array>

#include "stages/motion/upright_view.hpp"
#include "stages/motion/view_sums.hpp"
#include "stages/steps/elements.hpp"

/// The steps that find how each view's pose should change.
namespace conestream {

/// Each voxel times its distance from the pivot along x or y.
struct WeighByPlace {
  Elements volume, weighted;
  int axis = 0;
  float first_mm = 0, voxel_mm = 0;

  Index3 extent() const { return weighted.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    weighted(i, j, k) = volume(i, j, k) * (first_mm + voxel_mm * (axis == 0 ? i : j));
  }
};

/// Makes the ViewSums of each column of each view.
///
/// A turn moves the shadow of what is near the source one way, and that of what is near the detector the other. So the
/// slope of the view is not enough: it also takes the slope of the view in which each voxel counts by its depth.
struct SumViewColumns {
  using Triple = std::array<float, 3>;

  const UprightView* views = nullptr;
  /// The fine detail in the volume's projections, in those of WeighByPlace along x and y, and in the residuals.
  Elements detail, detail_by_x, detail_by_y, residuals;
  Elements weights;
  float strong_detail = 1;  ///< Stronger detail counts for less, or a screw's flaws would decide the pose.
  Elements sums;            ///< By column, index and view.

  Index3 extent() const { return {sums.size[0], sums.size[2], 1}; }
  CONESTREAM_HD void operator()(int column, int view, int) const {
    const int next = view + 1 < residuals.size[2] ? view + 1 : view - 1;
    ViewSums total;
    for (int row = 0; row < residuals.size[1]; ++row) {
      const float weight = weights(column, row, view), residual = residuals(column, row, view);
      const float own = detail(column, row, view);
      total.values[ViewSums::kSharedResidual] += residual * residuals(column, row, next);
      total.values[ViewSums::kDetail] += weight * weight * own * own;
      if (!has_slope(column, 0) || !has_slope(row, 1)) continue;

      float pictures[ViewSums::kPictures] = {};
      find_changes(column, row, view, pictures);
      for (float& picture : pictures) picture *= weight;
      pictures[ViewSums::kResidual] = residual;
      const float trust = 1 / (1 + own * own / (strong_detail * strong_detail));
      for (int first = 0; first < ViewSums::kPictures; ++first) {
        for (int second = 0; second <= first; ++second) {
          total.values[ViewSums::index_of(first, second)] += trust * pictures[first] * pictures[second];
        }
      }
    }
    for (int index = 0; index < ViewSums::kCount; ++index) sums(column, index, view) = total.values[index];
  }

  CONESTREAM_HD bool has_slope(int place, int axis) const { return place >= 2 && place + 2 < detail.size[axis]; }

  CONESTREAM_HD void find_changes(int column, int row, int view, float* pictures) const {
    const UprightView& at = views[view];
    const float right = at.first_right + column * at.column_mm, down = at.first_down + row * at.row_mm;
    const float lean_right = right / at.distance, lean_down = (down - at.source_down) / at.distance;
    const auto in_world = [&](float to_right, float to_below, float ahead) {
      return Triple{to_right * at.forward_y + ahead * at.forward_x, ahead * at.forward_y - to_right * at.forward_x,
                    -to_below};
    };
    // The volume's gradient, summed along the ray. It has no part along the ray.
    const auto gradient = [&](const auto& value) {
      const auto slope = [&](int i, int j) {
        return (8 * (value(i, j) - value(-i, -j)) - value(2 * i, 2 * j) + value(-2 * i, -2 * j)) / 12;
      };
      const float across = slope(1, 0) / at.column_mm, along = slope(0, 1) / at.row_mm;
      return in_world(across, along, -lean_right * across - lean_down * along);
    };
    const auto plain = [&](int i, int j) { return detail(column + i, row + j, view); };
    const Triple by_depth = gradient([&](int i, int j) {
      return at.forward_x * detail_by_x(column + i, row + j, view) +
             at.forward_y * detail_by_y(column + i, row + j, view);
    });
    Triple whole = gradient(plain);
    for (int axis = 0; axis < 3; ++axis) whole[axis] -= by_depth[axis] / at.distance;

    const Triple foot = in_world(right, down, 0), ray = in_world(lean_right, lean_down, 1);
    for (int axis = 0; axis < 3; ++axis) {
      const int second = (axis + 1) % 3, third = (axis + 2) % 3;
      pictures[ViewSums::kShift + axis] = -whole[axis];
      pictures[ViewSums::kTurn + axis] = foot[third] * whole[second] - foot[second] * whole[third] +
                                         ray[third] * by_depth[second] - ray[second] * by_depth[third];
    }
    pictures[ViewSums::kContrast] = plain(0, 0);
    pictures[ViewSums::kSharpness] = 4 * plain(0, 0) - plain(-1, 0) - plain(1, 0) - plain(0, -1) - plain(0, 1);
  }
};

/// Adds up each row.
struct SumRows {
  Elements from, sums;

  Index3 extent() const { return sums.size; }
  CONESTREAM_HD void operator()(int row, int view, int) const {
    float sum = 0;
    for (int column = 0; column < from.size[0]; ++column) sum += from(column, row, view);
    sums(row, view, 0) = sum;
  }
};

}  // namespace conestream
