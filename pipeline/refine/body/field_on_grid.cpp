#include "pipeline/refine/body/field_on_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

/// The value of the stuff that most of an object is made of, however much air or metal there is beside it.
float bulk_of(std::vector<float> values) {
  constexpr float kAirShare = 0.3F;
  float bulk = std::accumulate(values.begin(), values.end(), 0.0F) / static_cast<float>(values.size() + 1);
  for (int round = 0; round < 4; ++round) {
    std::erase_if(values, [=](float value) { return value <= (round == 0 ? 1 : kAirShare) * bulk / 2; });
    bulk = quantile(values, 0.6);
  }
  return bulk;
}

}  // namespace

double radius_of(const Grid& grid, int i, int j) {
  const Vec3 offset = grid.position(i, j, 0) - grid.center();
  return std::hypot(offset.x, offset.y);
}

FieldOnGrid::FieldOnGrid(const ScanShape& shape, const Grid& grid) : grid_(grid), slices_(shape.slices_in_field(grid)) {
  constexpr double kRimFrom = 0.65;  // Of the field's radius.
  for (int j = 0; j < grid.size[1]; ++j) {
    for (int i = 0; i < grid.size[0]; ++i) {
      if (beyond(i, j) > 0) continue;
      const bool is_rim = radius_of(grid, i, j) >= kRimFrom * shape.field_width_mm / 2;
      const Span slices = slices_[grid.offset(i, j, 0)];
      for (int k = slices.first; k <= slices.last; ++k) {
        inside_.push_back(grid.offset(i, j, k));
        if (is_rim) rim_.push_back(inside_.back());
      }
    }
  }
  constexpr std::size_t kMostVoxels = 6000;
  inside_ = thinned(inside_, kMostVoxels);
  rim_ = thinned(rim_, kMostVoxels);
}

double FieldOnGrid::beyond(int i, int j) const {
  double outside = 0;
  for (int y = j - 1; y <= j + 1; ++y) {
    for (int x = i - 1; x <= i + 1; ++x) {
      outside +=
          slices_[grid_.offset(clamp_index(x, grid_.size[0]), clamp_index(y, grid_.size[1]), 0)].size() > 0 ? 0 : 1;
    }
  }
  return std::min(outside / 6, 1.0);
}

float FieldOnGrid::tissue_in(const std::vector<float>& body, float before) const {
  constexpr float kLeastShare = 0.7F;
  constexpr double kQuantile = 0.28;
  const auto values_at = [&](const std::vector<std::size_t>& voxels) {
    std::vector<float> values(voxels.size());
    std::ranges::transform(voxels, values.begin(), [&](std::size_t voxel) { return body[voxel]; });
    return values;
  };
  const float bulk = bulk_of(values_at(inside_));
  if (!(bulk > 0)) return before;
  std::vector<float> rim = values_at(rim_);
  // A chest's bulk is its lungs, so the last estimate counts too.
  for (const float like : {before, bulk}) {
    std::vector<float> alike = rim;
    std::erase_if(alike, [=](float value) { return value < kLeastShare * like; });
    if (10 * alike.size() > rim.size()) return quantile(std::move(alike), kQuantile);
  }
  return bulk;
}

}  // namespace conestream
