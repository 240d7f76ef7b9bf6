#include "stages/implants/hounsfield_field.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <limits>
#include <type_traits>

#include "core/support/statistics.hpp"
#include "stages/projection/voxels.hpp"

namespace conestream {
namespace {

constexpr double kBlockMm = 2.5;

/// Where four places lie along one axis.
struct AlongAxis {
  Int4 below;    ///< The voxel before each. It is never the last one.
  Float4 share;  ///< Of the way to the next.
  Int4 is_inside;

  AlongAxis(Float4 index, Float4 last) {
    const Float4 positive = index > 0 ? index : 0, within = positive < last ? positive : last;
    below = __builtin_convertvector(within < last - 1 ? within : last - 1, Int4);
    share = within - __builtin_convertvector(below, Float4);
    is_inside = (index - within) * (index - within) <= 0.25F;  // The outermost voxels reach half a step further.
  }
};

/// Two neighbours in a row, and then the two in the next row.
template <class T>
Float4 square_at(const T* first, std::size_t row_step) {
  const T* next = first + row_step;
  if constexpr (std::is_same_v<T, float>) {
    // Each pair is loaded as one word, which the compiler does not think of.
    using TwoWords = std::uint64_t __attribute__((vector_size(16)));
    const auto pair_at = [](const float* pair) { return std::bit_cast<std::uint64_t>(std::array{pair[0], pair[1]}); };
    return std::bit_cast<Float4>(TwoWords{pair_at(first), pair_at(next)});
  } else {
    return Float4{static_cast<float>(first[0]), static_cast<float>(first[1]), static_cast<float>(next[0]),
                  static_cast<float>(next[1])};
  }
}

/// The stored values. They are NaN outside the volume, whose last voxel is `last`.
template <class T>
Float4 interpolate(const Volume& volume, const FourPlaces& last, const FourPlaces& places) {
  const AlongAxis i(places.i, last.i), j(places.j, last.j), k(places.k, last.k);
  const Voxels<T> voxels(volume);
  const auto mix = [](Float4 a, Float4 b, auto share_of_b) { return a + share_of_b * (b - a); };
  const auto between_slices = [&](int n) {
    const T* first = voxels.at({i.below[n], j.below[n], k.below[n]});
    return mix(square_at(first, voxels.row_step), square_at(first + voxels.slice_step, voxels.row_step), k.share[n]);
  };
  const std::array squares{between_slices(0), between_slices(1), between_slices(2), between_slices(3)};
  const auto corner = [&](int n) { return Float4{squares[0][n], squares[1][n], squares[2][n], squares[3][n]}; };
  const Float4 stored = mix(mix(corner(0), corner(1), i.share), mix(corner(2), corner(3), i.share), j.share);
  return (i.is_inside & j.is_inside & k.is_inside) ? stored : std::numeric_limits<float>::quiet_NaN();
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
  const auto last = [&](int axis) { return four_times(volume_.grid.size[axis] - 1); };
  last_voxel_ = {last(0), last(1), last(2)};
  smallest_voxel_ = std::min({norm(a), norm(b), norm(c)});
  largest_voxel_ = std::max({norm(a), norm(b), norm(c)});
  if (!hounsfield) {
    scale_ = static_cast<float>(-kAirHu / water_per_mm(volume_));
    offset_ = kAirHu;
  }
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

}  // namespace conestream
