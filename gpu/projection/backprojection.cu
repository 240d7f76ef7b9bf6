#include <cudaTypedefs.h>

#include <algorithm>

#include "core/error.hpp"
#include "gpu/projection/backprojection.cuh"
#include "gpu/projection/backprojection_kernel.cuh"
#include "gpu/runtime.cuh"

namespace conestream::gpu {
namespace {

/// Pitches that put the next row's cells half the banks further on.
template <class Cell>
SizeClasses pitches_for() {
  constexpr int kCellsAcrossBanks = 128 / sizeof(Cell);
  return {kCellsAcrossBanks / 2, kCellsAcrossBanks};
}

/// From a sample of tiles and views. It only sizes things: whatever it missed still comes out right.
struct FootprintSurvey {
  Footprint largest{0, 0, 1, 1};
  int count = 0, too_tall = 0;
};

template <class Cell>
FootprintSurvey survey_footprints(const ScanPlan& plan) {
  constexpr int kViews = 24, kSteps = 8;
  const auto& size = plan.grid().size;
  const Finishing& whole = plan.slabs().front().finishing;
  FootprintSurvey survey;
  Footprint& largest = survey.largest;
  for (int sample = 0; sample < kViews; ++sample) {
    const int view = sample * plan.views() / kViews;
    const VoxelProjection projection =
        plan.virtual_detector(view, plan.coverage().angle(view)).projection_of(plan.grid());
    for (int place = 0; place < kSteps * kSteps * kSteps; ++place) {
      const auto start = [&](int axis, int step, int side) {
        return (size[axis] - 1) * (step % kSteps) / (kSteps - 1) / side * side;
      };
      const int3 origin{start(0, place, Tile::kWidth), start(1, place / kSteps, Tile::kLength),
                        start(2, place / kSteps / kSteps, Tile::kDepth)};
      if (!whole.keeps(origin.x, origin.y, origin.z, Tile::kWidth, Tile::kLength, Tile::kDepth)) continue;
      const Footprint box = footprint_of<Cell>(seen_from(projection, origin));
      largest.width = std::max(largest.width, box.width);
      largest.height = std::max(largest.height, std::min(box.height, Footprint::kMostRows));
      ++survey.count, survey.too_tall += box.height > Footprint::kMostRows;
    }
  }
  return survey;
}

/// The dynamic shared memory of each of `blocks` blocks on a multiprocessor.
int staging_budget(int blocks) {
  constexpr int kStaticBytes = sizeof(BlockViews) + 256;
  const int each = device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / blocks -
                   device_attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  return std::min(each, device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)) - kStaticBytes;
}

template <class Cell>
bool fits_at_full_occupancy(Footprint box) {
  const SizeClasses pitches = pitches_for<Cell>();
  const std::size_t bytes = sizeof(Cell) * pitches.size_of(pitches.index_for(box.width)) * box.height;
  return 2 * bytes <= static_cast<std::size_t>(staging_budget(kBlocksPerMultiprocessor));
}

template <class Cell>
TensorMaps make_tensor_maps(const PackedViews& slot, int capacity, Footprint largest) {
  // Through the runtime, since linking libcuda would keep the program from starting without a driver.
  PFN_cuTensorMapEncodeTiled_v12000 encode = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", reinterpret_cast<void**>(&encode), 12000,
                                         cudaEnableDefault));
  const int tallest = std::min(largest.height * 9 / 8 + 2, Footprint::kMostRows),
            step = tallest / (2 * TensorMaps::kHeights) + 1;
  TensorMaps result{.pitches = pitches_for<Cell>(),
                    .heights = {std::max(tallest - (TensorMaps::kHeights - 1) * step, 1), step}};
  const auto size = [](int count) { return static_cast<cuuint64_t>(count); };
  const cuuint64_t sizes[] = {size(slot.width), size(slot.height), size(capacity)};
  const cuuint64_t strides[] = {sizeof(Cell) * slot.width, sizeof(Cell) * slot.cells_per_view()};
  const cuuint32_t every_cell[] = {1, 1, 1};
  for (int index = 0; index < TensorMaps::kPitches * TensorMaps::kHeights; ++index) {
    const cuuint32_t box[] = {static_cast<cuuint32_t>(result.pitches.size_of(index / TensorMaps::kHeights)),
                              static_cast<cuuint32_t>(result.heights.size_of(index % TensorMaps::kHeights)), 1};
    const CUresult status =
        encode(&result.maps[index], sizeof(Cell) == 8 ? CU_TENSOR_MAP_DATA_TYPE_UINT64 : CU_TENSOR_MAP_DATA_TYPE_UINT32,
               3, slot.cells, sizes, strides, box, every_cell, CU_TENSOR_MAP_INTERLEAVE_NONE,
               CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (status != CUDA_SUCCESS) throw Error("CUDA could not make a tensor map: error {}", static_cast<int>(status));
  }
  return result;
}

template <class Setup>
Backprojector launcher(void (*kernel)(BackprojectionJob, Setup), const Setup& setup, const ScanPlan& plan,
                       int staging_bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, staging_budget(1)));
  const auto [width, length, depth] = plan.slabs().front().grid.size;
  const int3 size{width, length, depth};
  return [=](const PackedViews& batch, const Target& target, cudaStream_t stream) {
    const dim3 tiles(blocks_for(size.x, Tile::kWidth), blocks_for(size.y, Tile::kLength),
                     blocks_for(target.slices.size(), Tile::kDepth));
    kernel<<<tiles, Tile::kThreads, staging_bytes, stream>>>({target, size, batch, staging_bytes}, setup);
    check_launch();
  };
}

template <class Cell>
int staging_bytes_for(const FootprintSurvey& survey) {
  // Unstaged views gain more from a second block, and from the cache that shares this memory.
  if (survey.too_tall > survey.count * 3 / 4) return 0;
  return staging_budget(fits_at_full_occupancy<Cell>(survey.largest) ? kBlocksPerMultiprocessor : 1);
}

template <class Cell>
Backprojector make_tiled(const ScanPlan& plan, const PackedViews& slot, int capacity, bool portable) {
  const FootprintSurvey survey = survey_footprints<Cell>(plan);
  const int staging_bytes = staging_bytes_for<Cell>(survey);
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, tensor_backprojection<Cell>));
  if (portable || compiled.ptxVersion < 90) {
    return launcher(copying_backprojection<Cell>, {pitches_for<Cell>()}, plan, staging_bytes);
  }
  return launcher(tensor_backprojection<Cell>, make_tensor_maps<Cell>(slot, capacity, survey.largest), plan,
                  staging_bytes);
}

}  // namespace

CellKind choose_cell(const ScanPlan& plan) {
  constexpr int kMostQuads = 3600;
  const Footprint box = survey_footprints<QuadCell>(plan).largest;
  const bool is_fine = box.width * box.height <= kMostQuads && fits_at_full_occupancy<QuadCell>(box);
  return is_fine ? CellKind::quad : CellKind::pair;
}

Backprojector make_backprojector(const ScanPlan& plan, CellKind cell, const PackedViews& slot, int capacity,
                                 bool portable) {
  return visit_cell(cell, [&]<class Cell>(Cell) { return make_tiled<Cell>(plan, slot, capacity, portable); });
}

}  // namespace conestream::gpu
