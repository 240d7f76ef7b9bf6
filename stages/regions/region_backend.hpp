#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "core/region.hpp"
#include "stages/projection/voxels.hpp"
#include "stages/regions/region_sums.hpp"
#include "stages/regions/runs.hpp"
#include "stages/regions/tolls.hpp"

namespace conestream {

/// The values of type T in a range that holds at least one, so that voxels are compared in their own type, exactly.
template <class T>
struct TypedRange {
  T lower, upper;

  explicit TypedRange(ValueRange range) {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::is_integer) {
      lower = static_cast<T>(std::max<double>(std::ceil(range.lower), Limits::lowest()));
      upper = static_cast<T>(std::min<double>(std::floor(range.upper), Limits::max()));
    } else {
      lower = static_cast<T>(range.lower);
      upper = static_cast<T>(range.upper);
      if (lower < range.lower) lower = std::nextafter(lower, Limits::infinity());
      if (upper > range.upper) upper = std::nextafter(upper, -Limits::infinity());
    }
  }

  /// Without a branch, so that loops over it become vectors.
  CONESTREAM_HD bool contains(T value) const { return (value >= lower) & (value <= upper); }
};

/// The steps of region growing, in their order. Every pointer is to memory from allocate().
class RegionBackend {
 public:
  virtual ~RegionBackend() = default;

  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;

  /// Between the host's memory and the back end's, either way. It waits for the steps before it.
  virtual void copy_words(Word* to, const Word* from, std::size_t count) = 0;

  virtual std::vector<double> values_at(const Volume& volume, std::span<const Index3> voxels) = 0;

  /// Sets the bits of the voxels in the range, and gives each run a node. Returns the number of nodes.
  virtual std::uint64_t threshold(const Volume& volume, ValueRange range, const MaskLayout& layout, RunTable table) = 0;

  /// Clears the runs that no seed reaches. `parents` has room for every node. It may return before the work is done.
  virtual void keep_seeded(const MaskLayout& layout, RunTable table, Node* parents, std::span<const Index3> seeds,
                           int connectivity) = 0;

  /// This step and the next two are taken only if there are rivals. It gives each brick with a set bit a slot, and
  /// returns their number.
  virtual Slot number_bricks(const Arena& arena) = 0;

  /// Calls survey_voxel() throughout each slot, and counts the depths.
  virtual DepthCounts survey_valleys(const Volume& volume, const Arena& arena) = 0;

  /// Clears the bits of the voxels that a rival reaches as cheaply as any seed. It may return before the work is done.
  virtual void keep_won(const Arena& arena, float usual_depth, const Steps& steps, std::span<const Index3> seeds,
                        std::span<const Index3> rivals) = 0;

  /// Sums the voxels whose bits are set, and their differences from `reference`. The order of the sums is fixed.
  virtual RegionSums measure(const Volume& volume, const MaskLayout& layout, const Word* words, double reference) = 0;
};

}  // namespace conestream
