#include <algorithm>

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
FootprintSurvey survey_footprints(const BackprojectionShape& shape) {
  const int steps = shape.steps;
  const auto& size = shape.size;
  FootprintSurvey survey;
  Footprint& largest = survey.largest;
  for (const VoxelProjection& projection : shape.projections) {
    for (int place = 0; place < steps * steps * steps; ++place) {
      const auto start = [&](int axis, int step, int side) {
        return (size[axis] - 1) * (step % steps) / (steps - 1) / side * side;
      };
      const int3 origin{start(0, place, Tile::kWidth), start(1, place / steps, Tile::kLength),
                        start(2, place / steps / steps, Tile::kDepth)};
      if (!shape.finishing.keeps(origin.x, origin.y, origin.z, Tile::kWidth, Tile::kLength, Tile::kDepth)) continue;
      const Footprint box = footprint_of<Cell>(seen_from(projection, origin));
      largest.width = std::max(largest.width, box.width);
      largest.height = std::max(largest.height, std::min(box.height, Footprint::kMostRows));
      ++survey.count, survey.too_tall += box.height > Footprint::kMostRows;
    }
  }
  return survey;
}

int budget_for(int blocks) { return staging_budget(blocks, sizeof(BlockViews) + 256); }

template <class Cell>
bool fits_at_full_occupancy(Footprint box) {
  const SizeClasses pitches = pitches_for<Cell>();
  const std::size_t bytes = sizeof(Cell) * pitches.size_of(pitches.index_for(box.width)) * box.height;
  return 2 * bytes <= static_cast<std::size_t>(budget_for(kBlocksPerMultiprocessor));
}

template <class Setup>
Backprojector launcher(void (*kernel)(BackprojectionJob, Setup), const Setup& setup, const BackprojectionShape& shape,
                       int staging_bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, budget_for(1)));
  const int3 size{shape.size[0], shape.size[1], shape.slab_slices};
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
  return budget_for(fits_at_full_occupancy<Cell>(survey.largest) ? kBlocksPerMultiprocessor : 1);
}

template <class Cell>
Backprojector make_tiled(const BackprojectionShape& shape, const PackedViews& slot, int capacity, bool portable) {
  const FootprintSurvey survey = survey_footprints<Cell>(shape);
  const int staging_bytes = staging_bytes_for<Cell>(survey);
  if (portable || !has_tensor_copies(reinterpret_cast<const void*>(tensor_backprojection<Cell>))) {
    return launcher(copying_backprojection<Cell>, {pitches_for<Cell>()}, shape, staging_bytes);
  }
  const TensorMaps maps = make_tensor_maps(slot, capacity, sizeof(Cell), pitches_for<Cell>(), survey.largest.height);
  return launcher(tensor_backprojection<Cell>, maps, shape, staging_bytes);
}

}  // namespace

BackprojectionShape::BackprojectionShape(const ScanPlan& plan)
    : size(plan.grid().size),
      slab_slices(plan.slabs().front().grid.size[2]),
      steps(8),
      finishing(plan.slabs().front().finishing) {
  for (int sample = 0; sample < kSampleViews; ++sample) {
    const int view = sample * plan.views() / kSampleViews;
    projections.push_back(plan.virtual_detector(view, plan.coverage().angle(view)).projection_of(plan.grid()));
  }
}

BackprojectionShape::BackprojectionShape(const Grid& grid, const ViewGroup& upright)
    : size(grid.size), slab_slices(grid.size[2]), steps(2), finishing{.masked = false} {
  const std::size_t views = upright.views.size(), samples = std::min<std::size_t>(views, kSampleViews);
  for (std::size_t sample = 0; sample < samples; ++sample) {
    projections.push_back(upright.views[sample * views / samples].upright_projection());
  }
}

CellKind choose_cell(const BackprojectionShape& shape) {
  constexpr int kMostQuads = 3600;
  const Footprint box = survey_footprints<QuadCell>(shape).largest;
  const bool is_fine = box.width * box.height <= kMostQuads && fits_at_full_occupancy<QuadCell>(box);
  return is_fine ? CellKind::quad : CellKind::pair;
}

Backprojector make_backprojector(const BackprojectionShape& shape, CellKind cell, const PackedViews& slot, int capacity,
                                 bool portable) {
  return visit_cell(cell, [&]<class Cell>(Cell) { return make_tiled<Cell>(shape, slot, capacity, portable); });
}

}  // namespace conestream::gpu
