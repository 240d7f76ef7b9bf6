#pragma once

#include "gpu/projection/packed_volume.cuh"

/// What the projection kernels share.
namespace conestream::gpu {

struct ProjectionJob {
  PackedVolume volume;
  float* stack;
  const ViewRays* views;
  int view_count, columns, rows;
  Span seen_rows;
  int planes_a_sum;  ///< How many go into PartialSums: 4, 8 or 16.

  ProjectionJob into(float* pixels, const ViewRays* rays, int count) const {
    return {volume, pixels, rays, count, columns, rows, seen_rows, planes_a_sum};
  }

  __device__ float& pixel(const ViewRays& view, int column, int row) const {
    return stack[std::size_t{1} * view.view * columns * rows + view.pixel(column, row)];
  }

  /// Turns the sums of an upright view's samples into line integrals. The column and the rows may overhang.
  template <int kRows>
  __device__ void store(int view_index, int column, int first_row, int row_step, const float (&sums)[kRows]) const {
    if (column >= columns) return;
    const ViewRays view = views[view_index];
    const Float3 direction = view.direction.at(column, 0);
    const float scale = 1 / (fmaxf(fabsf(direction.x), fabsf(direction.y)) * volume.scale());
#pragma unroll
    for (int n = 0; n < kRows; ++n) {
      const int row = first_row + n * row_step;
      if (row <= seen_rows.last) pixel(view, column, row) = sums[n] * scale * view.length_mm(column, row);
    }
  }
};

/// Sums in half precision over a few planes. Each set of planes has another gain, so that those of a uniform body do
/// not all round the same way.
template <int kRows>
struct PartialSums {
  half2 values[kRows] = {};
  float gain;

  __device__ explicit PartialSums(int first_plane) {
    gain = 1 + static_cast<float>(first_plane * kGoldenRatio >> 24) / 256;
  }

  __device__ void add_to(float (&sums)[kRows]) const {
    const float ungain = reciprocal(gain);
#pragma unroll
    for (int n = 0; n < kRows; ++n) sums[n] += (__low2float(values[n]) + __high2float(values[n])) * ungain;
  }
};

/// The sum of one ray's samples in a few planes.
__device__ inline float sum_planes(const PackedVolume& volume, const Crossings& ray, Span planes) {
  constexpr int kSlices = VoxelRun::kSlices;
  const auto [along_stride, across_stride, up_stride] =
      ray.in_order(int3{volume.x_stride * kSlices, volume.y_stride * kSlices, 1});
  const auto size = ray.in_order(volume.size);
  const auto place = [&](PlaneFunction function, int plane, int axis) {
    return fminf(fmaxf(function(plane), -1), size[axis]);
  };
  // Offsets count from the first sample, so that they fit in 32 bits in any volume.
  const int first_across = place(ray.across, planes.first, 1), first_up = place(ray.up, planes.first, 2);
  const half* const first = reinterpret_cast<const half*>(volume.origin) + std::ptrdiff_t{planes.first} * along_stride +
                            std::ptrdiff_t{first_across} * across_stride + std::ptrdiff_t{first_up} * up_stride;
  float sum = 0;
#pragma unroll 4
  for (int plane = planes.first; plane <= planes.last; ++plane) {
    const SplitFloat across(place(ray.across, plane, 1)), up(place(ray.up, plane, 2));
    const int offset = (plane - planes.first) * along_stride + (across.whole - first_across) * across_stride +
                       (up.whole - first_up) * up_stride;
    const auto between = [&](int low) {
      const float lower = __half2float(__ldg(first + low)), upper = __half2float(__ldg(first + (low + up_stride)));
      return lower + up.fraction * (upper - lower);
    };
    const float left = between(offset);
    sum += left + across.fraction * (between(offset + across_stride) - left);
  }
  return sum;
}

/// Joseph's method for one pixel of any view.
__device__ inline void project_ray(const ProjectionJob& job, const ViewRays& view, int column, int row) {
  constexpr int kBrick = PackedVolume::kBrick;
  const PackedVolume& volume = job.volume;
  const Ray line = view.ray(column, row);
  const Crossings ray(line, Crossings::fastest_axis(line));
  const Span planes = ray.planes(ray.in_order(volume.size));
  float sum = 0;
  for (int brick = planes.first / kBrick; brick * kBrick <= planes.last; ++brick) {
    const Span part{max(planes.first, brick * kBrick), min(planes.last, brick * kBrick + kBrick - 1)};
    const auto reach = [&](PlaneFunction place) { return voxels_between(place(part.first), place(part.last)); };
    if (ray.axis == 2 || volume.has_any(ray.axis, brick, reach(ray.across), reach(ray.up))) {
      sum += sum_planes(volume, ray, part);
    }
  }
  job.pixel(view, column, row) = sum * fabsf(ray.t.step) * view.length_mm(column, row) / volume.scale();
}

}  // namespace conestream::gpu
