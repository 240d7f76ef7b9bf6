#pragma once

#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "core/geometry/pose.hpp"
#include "core/volume.hpp"

namespace conestream {

/// The numbers of some of a stack's views, in any order, and none twice.
using Views = std::span<const int>;

/// Views of float pixels, row after row, and where each was taken. Copies share the pixels, and keep them alive.
struct ProjectionStack {
  int columns = 0, rows = 0;
  std::vector<Pose> poses;
  Location location = Location::host;
  std::shared_ptr<void> data;

  int views() const { return static_cast<int>(poses.size()); }
  std::size_t view_pixels() const { return static_cast<std::size_t>(columns) * rows; }
  std::size_t pixel_count() const { return view_pixels() * poses.size(); }
  std::size_t bytes() const { return sizeof(float) * pixel_count(); }

  /// The first pixel of a view, in the memory that `location` names.
  float* view(int index) const { return static_cast<float*>(data.get()) + index * view_pixels(); }

  std::vector<int> all_views() const {
    std::vector<int> all(poses.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
};

}  // namespace conestream
