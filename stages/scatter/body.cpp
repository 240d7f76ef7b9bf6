#include "stages/scatter/body.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "stages/filter/interpolation.hpp"

namespace conestream::scatter {
namespace {

/// Three times steel's. Anything denser is as opaque, and would take the precision from tissue.
constexpr float kHighestPerMm = 2;

float usable(float value) { return lesser(greater(value, 0), kHighestPerMm); }

/// The sums of the values in the planes across each axis.
struct Profiles {
  std::array<std::vector<double>, 3> sums;
  double squares = 0;
  float highest = 0;

  explicit Profiles(std::array<int, 3> size) {
    for (int axis = 0; axis < 3; ++axis) sums[axis].resize(size[axis]);
  }
};

Profiles profiles_of(const Volume& volume) {
  const std::array<int, 3> size = volume.grid.size;
  std::vector<Profiles> slices(size[2], Profiles({size[0], size[1], 0}));
  tbb::parallel_for(0, size[2], [&](int k) {
    Profiles& slice = slices[k];
    for (int j = 0; j < size[1]; ++j) {
      const float* const row = &volume.voxels<float>()[volume.grid.offset(0, j, k)];
      float sum = 0, squares = 0;
      for (int i = 0; i < size[0]; ++i) {
        const float value = usable(row[i]);
        slice.sums[0][i] += value;
        sum += value;
        squares += value * value;
        slice.highest = greater(value, slice.highest);
      }
      slice.sums[1][j] = sum;
      slice.squares += squares;
    }
  });
  Profiles all(size);
  for (int k = 0; k < size[2]; ++k) {
    for (int axis = 0; axis < 2; ++axis) {
      std::ranges::transform(all.sums[axis], slices[k].sums[axis], all.sums[axis].begin(), std::plus());
    }
    all.sums[2][k] = std::reduce(slices[k].sums[1].begin(), slices[k].sums[1].end());
    all.squares += slices[k].squares;
    all.highest = greater(slices[k].highest, all.highest);
  }
  return all;
}

/// The planes that are left when next to nothing is cut from each end.
Span occupied(const std::vector<double>& sums, double total) {
  const double negligible = 2e-4 * total;
  Span span{0, static_cast<int>(sums.size()) - 1};
  for (double cut = 0; cut + sums[span.first] < negligible; ++span.first) cut += sums[span.first];
  for (double cut = 0; cut + sums[span.last] < negligible; --span.last) cut += sums[span.last];
  return span;
}

/// Runs straight from air through each material, and on beyond the last.
float hardness_at(float value, const std::array<Attenuation, kMaterials>& knots) {
  Attenuation below;
  int above = 0;
  while (above < kMaterials - 1 && value > knots[above].value) below = knots[above++];
  const float share = (value - below.value) / (knots[above].value - below.value);
  return below.hardness + share * (knots[above].hardness - below.hardness);
}

}  // namespace

PackedBody::PackedBody(const Volume& volume) : grid_(volume.grid) {
  if (volume.type != PixelType::float32 || volume.location != Location::host) {
    throw Error("scatter needs a body of floats in host memory");
  }
  if (volume.grid.voxel_count() > std::size_t{1} << 27) throw Error("scatter needs a body of at most 512^3 voxels");
  const Profiles profiles = profiles_of(volume);
  const double total = std::reduce(profiles.sums[2].begin(), profiles.sums[2].end());
  if (profiles.highest < 1e-9F) return;

  std::array<int, 3> first{};
  for (int axis = 0; axis < 3; ++axis) {
    const Span span = occupied(profiles.sums[axis], total);
    first[axis] = span.first;
    grid_.size[axis] = span.size();
  }
  grid_.origin = volume.grid.position(first[0], first[1], first[2]);
  const std::array<int, 3> size = grid_.size;
  const Vec3 voxel = grid_.voxel_mm();
  body_.row_stride = size[0] + 2;
  body_.slice_stride = body_.row_stride * (size[1] + 2);
  body_.size_mm = single({size[0] * voxel.x, size[1] * voxel.y, size[2] * voxel.z});
  body_.voxels_per_mm = single({1 / voxel.x, 1 / voxel.y, 1 / voxel.z});

  // No material's hardness is four times its value.
  body_.unit = {profiles.highest / 0xffff, 4 * profiles.highest / 0x7fff};
  static const auto knots = material_knots();
  body_.typical.value = static_cast<float>(profiles.squares / total);
  body_.typical.hardness = hardness_at(body_.typical.value, knots);

  body_.voxel_count = body_.slice_stride * (size[2] + 2);
  voxels_.resize(body_.voxel_count);
  body_.voxels = voxels_.data();
  tbb::parallel_for(0, size[2], [&](int k) {
    for (int j = 0; j < size[1]; ++j) {
      const float* const row = &volume.voxels<float>()[volume.grid.offset(first[0], first[1] + j, first[2] + k)];
      for (int i = 0; i < size[0]; ++i) {
        const float value = usable(row[i]);
        voxels_[body_.offset(i + 1, j + 1, k + 1)] =
            static_cast<std::int32_t>(std::lrint(value / body_.unit.value) +
                                      0x10000 * std::lrint(hardness_at(value, knots) / body_.unit.hardness));
      }
    }
  });
}

Vec3 PackedBody::from_world(Vec3 point) const {
  const Vec3 index = grid_.index_of(point), voxel = grid_.voxel_mm();
  return {(index.x + 0.5) * voxel.x, (index.y + 0.5) * voxel.y, (index.z + 0.5) * voxel.z};
}

}  // namespace conestream::scatter
