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
  check(cudaGetDeviceProperties(&properties, 0));
  return properties.name;
}

Volume upload(const Volume& volume) {
  Volume copied{volume.grid, volume.type, Location::gpu, allocate_device(volume.bytes())};
  const Stream stream;
  check(cudaMemcpyAsync(copied.data.get(), volume.data.get(), volume.bytes(), cudaMemcpyHostToDevice, stream));
  stream.synchronize();
  return copied;
}

}  // namespace conestream::gpu
