#include "gpu/projection/packed_volume.cuh"

namespace conestream::gpu {
namespace {

/// Columns of zeros on each side. Those before the first hold the run that lies below the very first column.
constexpr int kBorderBefore = 2, kBorderAfter = 2;

__host__ __device__ int padded_side(int bricks) { return kBorderBefore + bricks * PackedVolume::kBrick + kBorderAfter; }

PackedVolume shaped_for(std::array<int, 3> size) {
  PackedVolume volume{size};
  volume.bricks_x = static_cast<int>(blocks_for(size[0], PackedVolume::kBrick));
  volume.bricks_y = static_cast<int>(blocks_for(size[1], PackedVolume::kBrick));
  volume.runs = 2 * static_cast<int>(blocks_for(size[2] + 2, 2 * VoxelRun::kSlices));  // Whole sectors of memory.
  volume.x_stride = volume.runs;
  volume.y_stride = volume.x_stride * padded_side(volume.bricks_x);
  volume.slices_a_bit_log2 = 3;
  while ((size[2] - 1) >> volume.slices_a_bit_log2 >= 64) ++volume.slices_a_bit_log2;
  return volume;
}

std::size_t run_count(const PackedVolume& volume) {
  return static_cast<std::size_t>(padded_side(volume.bricks_y)) * volume.y_stride;
}

__global__ void peak_kernel(const float* __restrict__ voxels, std::size_t count, float* peak) {
  float most = 0;
#pragma unroll 8
  for (std::size_t index = blockIdx.x * blockDim.x + threadIdx.x; index < count; index += gridDim.x * blockDim.x) {
    const float magnitude = fabsf(voxels[index]);
    if (magnitude < INFINITY) most = fmaxf(most, magnitude);
  }
  raise_peak(peak, most);
}

/// Rounds up or down by a hash of `seed`, the nearer way more often. Plain rounding would give every voxel of a
/// uniform body the same error, which a ray would add up.
__device__ half rounded_at_random(float value, unsigned seed) {
  constexpr unsigned kDroppedBits = 13;
  const unsigned mixed = seed * kGoldenRatio, noise = (mixed ^ (mixed >> 15)) * kGoldenRatio >> (32 - kDroppedBits);
  return __float2half_rz(isfinite(value) ? __uint_as_float(__float_as_uint(value) + noise) : value);
}

/// A block packs a few runs of a row of columns, the border's too. It reads along x and writes along z.
constexpr int kBlockColumns = 32, kBlockRuns = 8;

__global__ void pack_volume_kernel(const float* __restrict__ voxels, PackedVolume packed) {
  __shared__ uint4 turned[kBlockColumns][kBlockRuns + 1];
  const int first_i = blockIdx.x * kBlockColumns - kBorderBefore, first_run = blockIdx.y * kBlockRuns;
  const int i = first_i + threadIdx.x, j = blockIdx.z - kBorderBefore,
            k = (first_run + threadIdx.y) * VoxelRun::kSlices;
  const auto [width, length, depth] = packed.size;
  const bool is_inside = i >= 0 && i < width && j >= 0 && j < length;
  const auto index_of = [&](int slice) { return (std::size_t{1} * (k + slice) * length + j) * width + i; };
  float values[VoxelRun::kSlices];
#pragma unroll
  for (int n = 0; n < VoxelRun::kSlices; ++n) values[n] = is_inside && k + n < depth ? voxels[index_of(n)] : 0;
  const float scale = packed.scale();
  VoxelRun run;
  bool has_any = false;
#pragma unroll
  for (int n = 0; n < VoxelRun::kSlices; n += 2) {
    run.pairs[n / 2] = __halves2half2(rounded_at_random(values[n] * scale, index_of(n)),
                                      rounded_at_random(values[n + 1] * scale, index_of(n + 1)));
    has_any |= values[n] != 0 || values[n + 1] != 0;
  }
  turned[threadIdx.x][threadIdx.y] = reinterpret_cast<const uint4&>(run);

  // Of neighbours in one brick, only the first that is not zero need mark it.
  const bool follows_one = __shfl_up_sync(kWholeWarp, has_any, 1) && threadIdx.x > 0 && i % PackedVolume::kBrick > 0;
  if (has_any && !follows_one) {
    const int brick = j / PackedVolume::kBrick * packed.bricks_x + i / PackedVolume::kBrick;
    atomicOr(packed.occupied + brick, 1ULL << (k >> packed.slices_a_bit_log2));
  }
  __syncthreads();
  const int thread = threadIdx.y * kBlockColumns + threadIdx.x, column = thread / kBlockRuns,
            place = thread % kBlockRuns;
  if (first_i + kBorderBefore + column >= padded_side(packed.bricks_x) || first_run + place >= packed.runs) return;
  VoxelRun* const to = packed.origin + std::ptrdiff_t{j} * packed.y_stride + (first_i + column) * packed.x_stride;
  reinterpret_cast<uint4*>(to)[first_run + place] = turned[column][place];
}

}  // namespace

PackedVolume VolumePacker::pack(const float* voxels, std::array<int, 3> size, cudaStream_t stream) {
  PackedVolume packed = shaped_for(size);
  const int bricks = packed.bricks_x * packed.bricks_y;
  packed.origin = runs_.reserve(run_count(packed)) + kBorderBefore * (packed.x_stride + packed.y_stride);
  packed.occupied = occupied_.reserve(bricks);
  packed.peak = peak_.reserve(1);
  clear(packed.occupied, bricks, stream);
  clear(packed.peak, 1, stream);

  const std::size_t count = std::size_t{1} * size[0] * size[1] * size[2];
  constexpr unsigned kThreads = 256, kMostBlocks = 2048;
  peak_kernel<<<std::min(blocks_for(count, kThreads), kMostBlocks), kThreads, 0, stream>>>(voxels, count, packed.peak);
  check_launch();
  const dim3 blocks(blocks_for(padded_side(packed.bricks_x), kBlockColumns), blocks_for(packed.runs, kBlockRuns),
                    padded_side(packed.bricks_y));
  pack_volume_kernel<<<blocks, dim3(kBlockColumns, kBlockRuns), 0, stream>>>(voxels, packed);
  check_launch();
  return packed;
}

}  // namespace conestream::gpu
