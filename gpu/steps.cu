#include <algorithm>

#include "gpu/runtime.cuh"
#include "gpu/steps.cuh"
#include "stages/steps/element_step.hpp"

namespace conestream::gpu {
namespace {

template <class Step>
__global__ void step_kernel(const __grid_constant__ Step step, Index3 extent) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= extent[0]) return;
  for (int k = blockIdx.z; k < extent[2]; k += gridDim.z) {
    for (int j = blockIdx.y * blockDim.y + threadIdx.y; j < extent[1]; j += gridDim.y * blockDim.y) step(i, j, k);
  }
}

template <class Step>
void launch(const Step& step, cudaStream_t stream) {
  constexpr unsigned kMostBlocks = 65535, kRowsAThread = 4;
  const Index3 extent = step.extent();
  if (std::ranges::min(extent) <= 0) return;
  const dim3 threads(64, 4);
  const dim3 blocks(blocks_for(extent[0], threads.x),
                    blocks_for(extent[1], threads.y * (extent[2] > 1 ? kRowsAThread : 1)),
                    std::min<unsigned>(extent[2], kMostBlocks));
  step_kernel<<<blocks, threads, 0, stream>>>(step, extent);
  check_launch();
}

}  // namespace

void queue_step(const ElementStep& step, cudaStream_t stream) {
  std::visit([stream](const auto& one) { launch(one, stream); }, step);
}

}  // namespace conestream::gpu
