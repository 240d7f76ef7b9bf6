#pragma once

#include <functional>

#include "gpu/projection/projection_job.cuh"

namespace conestream::gpu {

/// Queues the projection of one volume into some consecutive views of one group, whose rays are in GPU memory. Parts
/// that start at multiples of kViewsTogether get the same values as the whole group would.
using GroupProjector = std::function<void(float* stack, const ViewRays* views, int count)>;
constexpr int kViewsTogether = 8;

/// In these three, `job` lacks only its stack and its views. The first two return an empty function if the views do not
/// suit their kernel.
///
/// This one also queues the packing of the volume's planes into `planes`, which may grow to `most_bytes`.
GroupProjector project_by_tiles(const ProjectionJob& job, const ViewGroup& group, DeviceArray<std::byte>& planes,
                                std::size_t most_bytes, cudaStream_t stream);
GroupProjector project_by_sheets(const ProjectionJob& job, const ViewGroup& group, cudaStream_t stream);
GroupProjector project_by_rays(const ProjectionJob& job, cudaStream_t stream);

/// Queues the clearing of the rows that the kernels for upright views leave out.
void clear_unseen_rows(const ProjectionJob& job, cudaStream_t stream);

}  // namespace conestream::gpu
