#include "gpu/projection/projection.cuh"

namespace conestream::gpu {
namespace {

constexpr int kSide = 16;

/// A thread for each ray. A warp's rows read voxels that are neighbours in memory.
__global__ void __launch_bounds__(kSide* kSide) ray_projection(const __grid_constant__ ProjectionJob job) {
  const int row = blockIdx.z * kSide + threadIdx.x, column = blockIdx.x * kSide + threadIdx.y;
  if (row < job.rows && column < job.columns) project_ray(job, job.views[blockIdx.y], column, row);
}

/// A block for each row.
__global__ void clear_rows_kernel(const __grid_constant__ ProjectionJob job) {
  const int unseen = blockIdx.x, row = unseen < job.seen_rows.first ? unseen : unseen + job.seen_rows.size();
  const ViewRays view = job.views[blockIdx.y];
  for (int column = threadIdx.x; column < job.columns; column += blockDim.x) job.pixel(view, column, row) = 0;
}

}  // namespace

GroupProjector project_by_rays(const ProjectionJob& job, cudaStream_t stream) {
  return [=](float* stack, const ViewRays* views, int count) {
    const dim3 blocks(blocks_for(job.columns, kSide), count, blocks_for(job.rows, kSide));
    ray_projection<<<blocks, dim3(kSide, kSide), 0, stream>>>(job.into(stack, views, count));
    check_launch();
  };
}

void clear_unseen_rows(const ProjectionJob& job, cudaStream_t stream) {
  const int unseen = job.rows - job.seen_rows.size();
  if (unseen == 0) return;
  clear_rows_kernel<<<dim3(unseen, job.view_count), 128, 0, stream>>>(job);
  check_launch();
}

}  // namespace conestream::gpu
