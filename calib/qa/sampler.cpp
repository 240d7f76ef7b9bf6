#include "calib/qa/sampler.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <utility>

namespace conestream::qa {

Sampler::Sampler(Volume volume) : volume_(std::move(volume)) {
  const auto& [a, b, c] = grid().step;
  const double determinant = dot(a, cross(b, c));
  to_index_ = {cross(b, c) / determinant, cross(c, a) / determinant, cross(a, b) / determinant};
  const int across =
      static_cast<int>(std::ranges::max_element(to_index_, {}, [](Vec3 row) { return std::abs(normalized(row).z); }) -
                       to_index_.begin());
  axes_ = {(across + 1) % 3, (across + 2) % 3, across};
  normal_ = std::copysign(1.0, to_index_[across].z) * normalized(to_index_[across]);
}

Vec3 Sampler::in_nearest_slice(Vec3 point) const {
  const double index = dot(point - grid().origin, to_index_[axes_[2]]);
  const double nearest = std::clamp(std::round(index), 0.0, grid().size[axes_[2]] - 1.0);
  return point + (nearest - index) * grid().step[axes_[2]];
}

float Sampler::value(const Index& index) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (index[axis] < 0 || index[axis] >= grid().size[axis]) return NAN;
  }
  const float value = visit_pixel_type(volume_.type, [&]<class T>(T) {
    return static_cast<float>(static_cast<const T*>(volume_.data.get())[grid().offset(index[0], index[1], index[2])]);
  });
  return std::isfinite(value) ? value : NAN;
}

float Sampler::interpolated(Vec3 point) const {
  Index low{}, high{};
  std::array<float, 3> share{};
  for (int axis = 0; axis < 3; ++axis) {
    const double index = dot(point - grid().origin, to_index_[axis]), last = grid().size[axis] - 1;
    if (!(index >= -0.5 && index <= last + 0.5)) return NAN;
    const double inside = std::clamp(index, 0.0, last);
    low[axis] = static_cast<int>(inside);
    high[axis] = std::min(low[axis] + 1, grid().size[axis] - 1);
    share[axis] = static_cast<float>(inside - low[axis]);
  }
  const auto mix = [](float from, float to, float part) { return from + part * (to - from); };
  const float value = visit_pixel_type(volume_.type, [&]<class T>(T) {
    const auto along_row = [&](int j, int k) {
      const T* const row = static_cast<const T*>(volume_.data.get()) + grid().offset(0, j, k);
      return mix(static_cast<float>(row[low[0]]), static_cast<float>(row[high[0]]), share[0]);
    };
    const auto in_plane = [&](int k) { return mix(along_row(low[1], k), along_row(high[1], k), share[1]); };
    return mix(in_plane(low[2]), in_plane(high[2]), share[2]);
  });
  return std::isfinite(value) ? value : NAN;
}

void Sampler::for_each_in(const Layer& layer, double half_x, double half_y,
                          const std::function<void(const Voxel&)>& visit) const {
  const Place& place = layer.place;
  const double half_z = std::max(layer.half_mm, 0.501 * slice_mm());
  Index first{}, last{};
  for (int axis = 0; axis < 3; ++axis) {
    const Vec3 row = to_index_[axis];
    const double middle = dot(place.origin - grid().origin, row), size = grid().size[axis];
    const double reach = half_x * std::abs(dot(place.x, row)) + half_y * std::abs(dot(place.y, row)) +
                         half_z * std::abs(dot(place.z, row));
    first[axis] = static_cast<int>(std::clamp(std::ceil(middle - reach), 0.0, size));
    last[axis] = static_cast<int>(std::clamp(std::floor(middle + reach), -1.0, size - 1));
  }
  for (int k = first[2]; k <= last[2]; ++k) {
    for (int j = first[1]; j <= last[1]; ++j) {
      for (int i = first[0]; i <= last[0]; ++i) {
        const Vec3 at = place.to_local(grid().position(i, j, k));
        if (std::abs(at.x) > half_x || std::abs(at.y) > half_y || std::abs(at.z) > half_z) continue;
        if (const float here = value({i, j, k}); !std::isnan(here)) visit({at, here, {i, j, k}});
      }
    }
  }
}

std::vector<float> Sampler::values_in_disc(const Layer& layer, double radius_mm) const {
  const double radius = std::max(radius_mm, 0.75 * pixel_mm());  // So that it holds a voxel of each slice.
  std::vector<float> values;
  for_each_in(layer, radius, radius, [&](const Voxel& voxel) {
    if (voxel.at.x * voxel.at.x + voxel.at.y * voxel.at.y <= radius * radius) values.push_back(voxel.value);
  });
  return values;
}

float Sampler::mean_through(const Layer& layer, Vec3 local) const {
  constexpr double kMostPlanes = 9;
  const int planes = static_cast<int>(std::clamp(2 * layer.half_mm / slice_mm(), 1.0, kMostPlanes));
  float sum = 0;
  for (int plane = 0; plane < planes; ++plane) {
    sum += interpolated(layer.place.to_world(local + Vec3{0, 0, layer.half_mm * ((2.0 * plane + 1) / planes - 1)}));
  }
  return sum / static_cast<float>(planes);
}

std::vector<float> Sampler::ring(const Place& place, double radius_mm, int count) const {
  std::vector<float> values(count);
  for (int index = 0; index < count; ++index) {
    values[index] = interpolated(place.to_world(polar(radius_mm, 360.0 * index / count)));
  }
  return values;
}

Image<float> Sampler::picture(const Layer& layer, double radius_mm) const {
  constexpr int kSide = 400;
  Image<float> image(kSide, kSide);
  const auto mm_of = [&](int index) { return radius_mm * ((2.0 * index + 1) / kSide - 1); };
  tbb::parallel_for(0, kSide, [&](int row) {
    for (int column = 0; column < kSide; ++column) {
      image.at(column, row) = mean_through(layer, {mm_of(column), mm_of(row), 0});
    }
  });
  return image;
}

}  // namespace conestream::qa
