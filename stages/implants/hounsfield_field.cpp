#include "stages/implants/hounsfield_field.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <limits>

#include "core/support/statistics.hpp"
#include "stages/projection/voxels.hpp"

namespace conestream {
namespace {

constexpr double kBlockMm = 2.5;

/// NaN outside the volume.
template <class T>
double interpolate(const Volume& volume, Vec3 index) {
  const Voxels<T> voxels(volume);
  const std::array<std::size_t, 3> strides{1, voxels.row_step, voxels.slice_step};
  std::array<std::size_t, 3> next{};
  std::array<double, 3> share{};
  const T* first = voxels.data;
  for (int axis = 0; axis < 3; ++axis) {
    const int last = volume.grid.size[axis] - 1;
    if (!(index[axis] >= -0.5 && index[axis] <= last + 0.5)) return std::numeric_limits<double>::quiet_NaN();
    const double inside = std::clamp<double>(index[axis], 0, last);
    const int below = static_cast<int>(inside);
    first += below * strides[axis];
    next[axis] = below < last ? strides[axis] : 0;
    share[axis] = inside - below;
  }
  const auto mix = [](double a, double b, double share_of_b) { return a + share_of_b * (b - a); };
  const auto in_row = [&](const T* row) { return mix(row[0], row[next[0]], share[0]); };
  const auto in_slice = [&](const T* row) { return mix(in_row(row), in_row(row + next[1]), share[1]); };
  return mix(in_slice(first), in_slice(first + next[2]), share[2]);
}

/// Most of a body is like water, whose attenuation depends on the beam. The limits are those of 120 and 20 keV.
double water_per_mm(const Volume& volume) {
  constexpr double kLeast = 0.016, kMost = 0.08;
  constexpr std::size_t kStride = 1009;  // A prime, so that the samples fall in no pattern.
  std::vector<double> tissue;
  visit_pixel_type(volume.type, [&]<class T>(T) {
    const std::span<const T> values = volume.voxels<T>();
    for (std::size_t n = 0; n < values.size(); n += kStride) {
      if (values[n] > kLeast / 2 && values[n] < 2 * kMost) tissue.push_back(values[n]);
    }
  });
  return std::clamp(median(tissue), kLeast, kMost);
}

/// Without a branch, so that the loop becomes vectors. Nearly every row ends here.
template <class T>
bool reaches(std::span<const T> row, float least) {
  int found = 0;
  for (const T value : row) found |= static_cast<float>(value) >= least ? 1 : 0;
  return found != 0;
}

/// The spots, with their stored values, of the blocks that start at one slice.
template <class T>
std::vector<BrightSpot> spots_in_layer(const Volume& volume, Index3 block, int first_slice, float least) {
  const Grid& grid = volume.grid;
  const Voxels<T> voxels(volume);
  const int columns = (grid.size[0] - 1) / block[0] + 1, rows = (grid.size[1] - 1) / block[1] + 1;
  std::vector<BrightSpot> spots;
  for (int k = first_slice; k < std::min(first_slice + block[2], grid.size[2]); ++k) {
    for (int j = 0; j < grid.size[1]; ++j) {
      const std::span<const T> row(voxels.at({0, j, k}), grid.size[0]);
      if (!reaches(row, least)) continue;
      spots.resize(static_cast<std::size_t>(columns) * rows);
      for (int i = 0; i < grid.size[0]; ++i) {
        const double value = row[i];
        if (value < least || !std::isfinite(value)) continue;
        BrightSpot& spot = spots[j / block[1] * columns + i / block[0]];
        if (value > spot.value) spot = {grid.position(i, j, k), value};
      }
    }
  }
  std::erase_if(spots, [](const BrightSpot& spot) { return spot.value == 0; });
  spots.shrink_to_fit();
  return spots;
}

}  // namespace

HounsfieldField::HounsfieldField(Volume volume, bool hounsfield)
    : volume_(std::move(volume)),
      interpolate_(visit_pixel_type(volume_.type, []<class T>(T) { return &interpolate<T>; })) {
  const auto& [a, b, c] = volume_.grid.step;
  const double determinant = dot(a, cross(b, c));
  to_index_ = {cross(b, c) / determinant, cross(c, a) / determinant, cross(a, b) / determinant};
  smallest_voxel_ = std::min({norm(a), norm(b), norm(c)});
  largest_voxel_ = std::max({norm(a), norm(b), norm(c)});
  if (!hounsfield) {
    scale_ = -kAirHu / water_per_mm(volume_);
    offset_ = kAirHu;
  }
}

double HounsfieldField::at(Vec3 point) const {
  const Vec3 from_origin = point - volume_.grid.origin;
  const double stored = interpolate_(
      volume_, {dot(from_origin, to_index_[0]), dot(from_origin, to_index_[1]), dot(from_origin, to_index_[2])});
  return std::isfinite(stored) ? scale_ * stored + offset_ : kAirHu;
}

std::vector<BrightSpot> HounsfieldField::bright_spots() const {
  const Grid& grid = volume_.grid;
  Index3 block{};
  for (int axis = 0; axis < 3; ++axis) {
    block[axis] = static_cast<int>(std::clamp<double>(kBlockMm / grid.voxel_mm()[axis], 1, grid.size[axis]));
  }
  const auto least = static_cast<float>((kLeastMetalHu - offset_) / scale_);
  std::vector<std::vector<BrightSpot>> layers((grid.size[2] - 1) / block[2] + 1);
  tbb::parallel_for(0, static_cast<int>(layers.size()), [&](int layer) {
    layers[layer] = visit_pixel_type(
        volume_.type, [&]<class T>(T) { return spots_in_layer<T>(volume_, block, layer * block[2], least); });
  });
  std::vector<BrightSpot> spots;
  for (const std::vector<BrightSpot>& layer : layers) {
    for (const BrightSpot& spot : layer) spots.push_back({spot.at, scale_ * spot.value + offset_});
  }
  return spots;
}

double HounsfieldField::voxel_along(Vec3 direction) const {
  const auto& [a, b, c] = volume_.grid.step;
  return norm({dot(a, direction), dot(b, direction), dot(c, direction)});
}

}  // namespace conestream
