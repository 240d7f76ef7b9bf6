#include "core/error.hpp"
#include "gpu/device.hpp"
#include "gpu/filter/cufft_library.hpp"
#include "gpu/runtime.cuh"

namespace conestream::gpu {
namespace {

__global__ void probe_kernel() {}

}  // namespace

std::optional<std::string> why_unusable() {
  // Fails without a driver, without a card, and for a card that this build has no code for.
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, probe_kernel);
  if (status == cudaSuccess) return cufft().failure.empty() ? std::nullopt : std::optional(cufft().failure);
  cudaGetLastError();
  return status == cudaErrorInsufficientDriver ? "no NVIDIA driver, or one too old" : cudaGetErrorString(status);
}

std::string device_name() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, kFirstGpu));
  return properties.name;
}

std::shared_ptr<void> allocate_on_first_gpu(std::size_t bytes) {
  const OnDevice on(kFirstGpu);
  return allocate_device(bytes);
}

Volume upload(const Volume& volume) {
  const OnDevice on(kFirstGpu);
  Volume copied{volume.grid, volume.type, Location::gpu, allocate_device(volume.bytes())};
  const Stream stream;
  check(cudaMemcpyAsync(copied.data.get(), volume.data.get(), volume.bytes(), cudaMemcpyHostToDevice, stream));
  stream.synchronize();
  return copied;
}

void download_rows(const void* rows, std::size_t stride, std::size_t row_bytes, int count, void* stream, void* host) {
  cudaPointerAttributes memory{};
  check(cudaPointerGetAttributes(&memory, rows));
  if (memory.type != cudaMemoryTypeDevice && memory.type != cudaMemoryTypeManaged) {
    throw InputError("the frame's pixels are not in GPU memory");
  }
  const OnDevice on(memory.device);
  const auto queue = static_cast<cudaStream_t>(stream);
  check(cudaMemcpy2DAsync(host, row_bytes, rows, stride, row_bytes, count, cudaMemcpyDeviceToHost, queue));
  check(cudaStreamSynchronize(queue));
}

}  // namespace conestream::gpu
