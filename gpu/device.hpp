#pragma once

#include <optional>
#include <string>

#include "core/volume.hpp"

namespace conestream::gpu {

/// Whether this build has the CUDA back end. Call the rest of gpu/ only inside `if constexpr (gpu::kBuilt)`.
#ifdef CONESTREAM_HAS_CUDA
constexpr bool kBuilt = true;
#else
constexpr bool kBuilt = false;
#endif

/// Pictures and regions are made on this GPU, whichever one the calling thread has chosen for its own work.
constexpr int kFirstGpu = 0;

/// Why no GPU can be used, or nothing if one can.
std::optional<std::string> why_unusable();

std::string device_name();

/// A copy on the first GPU of a volume in host memory.
Volume upload(const Volume& volume);

/// On the calling thread's GPU. Throws an Error if that is full.
std::shared_ptr<void> allocate_device(std::size_t bytes);
std::shared_ptr<void> allocate_on_first_gpu(std::size_t bytes);

/// Host memory that every GPU reads and writes at full speed.
std::shared_ptr<void> allocate_pinned(std::size_t bytes);

/// Copies rows that lie `stride` bytes apart on any GPU into packed host memory, after the work that `stream` has
/// queued, and waits. Throws an InputError if they are not in GPU memory.
void download_rows(const void* rows, std::size_t stride, std::size_t row_bytes, int count, void* stream, void* host);

}  // namespace conestream::gpu
