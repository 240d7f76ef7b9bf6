#pragma once

#include <cuda_runtime.h>

namespace conestream {
struct ElementStep;
}

namespace conestream::gpu {

void queue_step(const ElementStep& step, cudaStream_t stream);

}  // namespace conestream::gpu
