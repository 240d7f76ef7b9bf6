#include <cudaTypedefs.h>

#include <algorithm>

#include "core/error.hpp"
#include "gpu/projection/staging.cuh"
#include "gpu/runtime.cuh"

namespace conestream::gpu {

int staging_budget(int blocks, int static_bytes) {
  const int each = device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / blocks -
                   device_attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  return std::min(each, device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)) - static_bytes;
}

TensorMaps make_tensor_maps(const PackedViews& slot, int capacity, int cell_bytes, SizeClasses pitches, int tallest) {
  // Through the runtime, since linking libcuda would keep the program from starting without a driver.
  PFN_cuTensorMapEncodeTiled_v12000 encode = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", reinterpret_cast<void**>(&encode), 12000,
                                         cudaEnableDefault));
  const int most_rows = std::min(tallest * 9 / 8 + 2, Footprint::kMostRows);
  const int step = most_rows / (2 * TensorMaps::kHeights) + 1;
  TensorMaps result{.pitches = pitches, .heights = {std::max(most_rows - (TensorMaps::kHeights - 1) * step, 1), step}};
  const auto size = [](int count) { return static_cast<cuuint64_t>(count); };
  const cuuint64_t sizes[] = {size(slot.width), size(slot.height), size(capacity)};
  const cuuint64_t strides[] = {size(cell_bytes) * slot.width, size(cell_bytes) * slot.cells_per_view()};
  const cuuint32_t every_cell[] = {1, 1, 1};
  for (int index = 0; index < TensorMaps::kPitches * TensorMaps::kHeights; ++index) {
    const cuuint32_t box[] = {static_cast<cuuint32_t>(result.pitches.size_of(index / TensorMaps::kHeights)),
                              static_cast<cuuint32_t>(result.heights.size_of(index % TensorMaps::kHeights)), 1};
    const CUresult status =
        encode(&result.maps[index], cell_bytes == 8 ? CU_TENSOR_MAP_DATA_TYPE_UINT64 : CU_TENSOR_MAP_DATA_TYPE_UINT32,
               3, slot.cells, sizes, strides, box, every_cell, CU_TENSOR_MAP_INTERLEAVE_NONE,
               CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (status != CUDA_SUCCESS) throw Error("CUDA could not make a tensor map: error {}", static_cast<int>(status));
  }
  return result;
}

bool has_tensor_copies(const void* kernel) {
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel));
  return compiled.ptxVersion >= 90;
}

}  // namespace conestream::gpu
