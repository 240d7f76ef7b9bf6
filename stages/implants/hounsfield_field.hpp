#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/volume.hpp"

namespace conestream {

constexpr double kAirHu = -1000;

/// Metal is at least this bright, even as a thin wire in an uncorrected volume. The densest bone is darker.
constexpr double kLeastMetalHu = 2300;

struct BrightSpot {
  Vec3 at;
  double value = 0;
};

/// Four numbers in one vector register, on any processor. Arithmetic, comparisons and `?:` work on each by itself.
using Float4 = float __attribute__((vector_size(16)));
using Int4 = int __attribute__((vector_size(16)));

inline Float4 four_times(double value) { return Float4{} + static_cast<float>(value); }

inline bool any_of(Int4 flags) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(flags);
  return (halves[0] | halves[1]) != 0;
}

/// Four places or steps, in a volume's voxel indices.
struct FourPlaces {
  Float4 i{}, j{}, k{};

  FourPlaces moved(Float4 steps, const FourPlaces& step) const {
    return {i + steps * step.i, j + steps * step.j, k + steps * step.k};
  }
};

/// A volume in host memory as Hounsfield units at any point of the world, whatever its grid, type and unit.
class HounsfieldField {
 public:
  /// The volume must have at least two voxels along each axis.
  HounsfieldField(Volume volume, bool hounsfield);

  /// Interpolated. It is air outside the volume, and beside a voxel that is not finite.
  /// Most of the search's time is spent here, and a single point takes as long as four.
  Float4 at(const FourPlaces& places) const {
    constexpr float kLargest = std::numeric_limits<float>::max();
    const Float4 values = scale_ * interpolate_(volume_, last_voxel_, places) + offset_;
    return ((values >= -kLargest) & (values <= kLargest)) ? values : static_cast<float>(kAirHu);
  }
  float at(Vec3 point) const { return at(place_of(point))[0]; }

  /// The same point, or the same step in mm, four times over.
  FourPlaces place_of(Vec3 point) const { return step_of(point - volume_.grid.origin); }
  FourPlaces step_of(Vec3 mm) const {
    return {four_times(dot(mm, to_index_[0])), four_times(dot(mm, to_index_[1])), four_times(dot(mm, to_index_[2]))};
  }

  FourPlaces steps_of(std::span<const Vec3, 4> mm) const {
    const auto along = [&](Vec3 row) {
      const auto one = [&](int n) { return static_cast<float>(dot(mm[n], row)); };
      return Float4{one(0), one(1), one(2), one(3)};
    };
    return {along(to_index_[0]), along(to_index_[1]), along(to_index_[2])};
  }

  /// The brightest voxel of each small block that may hold metal, in the order of memory.
  std::vector<BrightSpot> bright_spots() const;

  /// How far a voxel reaches along a unit direction, in mm.
  double voxel_along(Vec3 direction) const {
    const auto& [a, b, c] = volume_.grid.step;
    return norm({dot(a, direction), dot(b, direction), dot(c, direction)});
  }
  Float4 voxels_along(std::span<const Vec3, 4> directions) const {
    const auto one = [&](int n) { return static_cast<float>(voxel_along(directions[n])); };
    return Float4{one(0), one(1), one(2), one(3)};
  }
  double smallest_voxel() const { return smallest_voxel_; }
  double largest_voxel() const { return largest_voxel_; }

 private:
  Volume volume_;
  Float4 (*interpolate_)(const Volume&, const FourPlaces& last, const FourPlaces& places);
  std::array<Vec3, 3> to_index_;  ///< The rows of the inverse of the grid's steps.
  FourPlaces last_voxel_;
  double smallest_voxel_ = 0, largest_voxel_ = 0;
  float scale_ = 1, offset_ = 0;
};

}  // namespace conestream
