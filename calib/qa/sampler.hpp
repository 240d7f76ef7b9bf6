#pragma once

#include <array>
#include <functional>
#include <vector>

#include "calib/qa/place.hpp"
#include "core/image.hpp"
#include "core/volume.hpp"

namespace conestream::qa {

/// Halfway between air and water.
constexpr float kSolidHounsfield = -500;

using Index = std::array<int, 3>;

struct Voxel {
  Vec3 at;  ///< In the place that was asked for.
  float value = 0;
  Index index{};
};

/// Reads a volume of any type and on any grid by places in the world. Its slices are those that lie across z.
class Sampler {
 public:
  explicit Sampler(Volume volume);

  const Grid& grid() const { return volume_.grid; }

  /// The grid's two axes within a slice, and then the one from slice to slice.
  const Index& axes() const { return axes_; }
  Vec3 normal() const { return normal_; }
  double slice_mm() const { return std::abs(dot(grid().step[axes_[2]], normal_)); }
  /// The longer side of a voxel within a slice.
  double pixel_mm() const { return std::max(norm(grid().step[axes_[0]]), norm(grid().step[axes_[1]])); }

  Vec3 in_nearest_slice(Vec3 point) const;

  /// NaN outside the volume, and where the voxel is not finite.
  float value(const Index& index) const;
  float interpolated(Vec3 point) const;

  /// Visits the voxels themselves, whose noise and sharpness no interpolation has changed. They lie in a rectangle of
  /// these half sides, and in the layer, which is taken to be at least one slice thick.
  void for_each_in(const Layer& layer, double half_x, double half_y,
                   const std::function<void(const Voxel&)>& visit) const;
  std::vector<float> values_in_disc(const Layer& layer, double radius_mm) const;

  /// The mean across a layer's thickness, at one of its points.
  float mean_through(const Layer& layer, Vec3 local) const;

  /// Evenly round a circle, from the place's x towards its y.
  std::vector<float> ring(const Place& place, double radius_mm, int count) const;

  Image<float> picture(const Layer& layer, double radius_mm) const;

 private:
  Volume volume_;
  std::array<Vec3, 3> to_index_;  ///< The rows of the inverse of the grid's steps.
  Index axes_{};
  Vec3 normal_;
};

}  // namespace conestream::qa
