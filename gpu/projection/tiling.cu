#include <algorithm>
#include <climits>

#include "gpu/projection/staging.cuh"
#include "gpu/projection/tiling.cuh"
#include "gpu/projection/voxel_tile.cuh"
#include "gpu/runtime.cuh"

namespace conestream::gpu {
namespace {

/// The cycles that a multiprocessor spends on one view of one tile, as fitted to times on an H100.
struct Costs {
  static constexpr double kPerView = 90, kPerUnstagedSlice = 120;
  static constexpr double kPerQuadSlice = 16, kPerPairSlice = 21, kPerStagedByte = 1.0 / 128;
  static constexpr double kPerFetchedByte = 1.0 / 22;  ///< From the second-level cache, while the rest goes on.
  static constexpr double kOfLoneBlock = 1.25;

  static double staged(CellKind cell, int depth, int bytes) {
    const double per_slice = cell == CellKind::quad ? kPerQuadSlice : kPerPairSlice;
    return std::max(kPerView + per_slice * depth + kPerStagedByte * bytes, kPerFetchedByte * bytes);
  }
};

struct Candidate {
  Tiling tiling;
  double cost = INFINITY;
};

/// Returns the bytes of a sample of footprints, and notes the range of their sizes.
template <class Cell>
std::vector<int> survey_footprints(const BackprojectionShape& shape, Tiling& tiling) {
  const int steps = shape.steps, depth = tiling.depth;
  std::vector<int> bytes;
  for (const VoxelProjection& projection : shape.projections) {
    for (int place = 0; place < steps * steps * steps; ++place) {
      const auto start = [&](int axis, int step, int side) {
        return (shape.size[axis] - 1) * (step % steps) / (steps - 1) / side * side;
      };
      const int3 origin{start(0, place, Tile::kWidth), start(1, place / steps, Tile::kLength),
                        start(2, place / steps / steps, depth)};
      if (!shape.finishing.keeps(origin.x, origin.y, origin.z, Tile::kWidth, Tile::kLength, depth)) continue;
      const Footprint upright = footprint_of<Cell>(projection, origin, depth), box = along_lines<Cell>(upright);
      if (!is_stageable(upright)) {
        bytes.push_back(INT_MAX);
        continue;
      }
      const Transfer transfer{.pitch = tiling.pitches.size_of(tiling.pitches.index_for(box.width)),
                              .lines = box.height};
      bytes.push_back(transfer.stage_bytes<Cell>());
      Footprint &least = tiling.smallest, &most = tiling.largest;
      least = {0, 0, std::min(least.width, box.width), std::min(least.height, box.height)};
      most = {0, 0, std::max(most.width, box.width), std::max(most.height, box.height)};
    }
  }
  return bytes;
}

/// Gives the tiling its shared memory for `blocks` blocks on a multiprocessor, and estimates its cost.
Candidate priced(Tiling tiling, const std::vector<int>& footprint_bytes, int blocks) {
  constexpr int kAmpleViews = 14, kLeastBytes = 16 << 10;  // A block that asks for no more may leave room for a third.
  const int budget = staging_budget(blocks, Tiling::kStaticBytes);
  double cycles = Costs::staged(tiling.cell, tiling.depth, 0);
  int most_bytes = 0;
  for (const int bytes : footprint_bytes) {
    // There must be two stages, and the tensor copy engine's boxes are a little larger than the footprints.
    const bool fits = bytes <= budget / 2 / 9 * 8;
    cycles += fits ? Costs::staged(tiling.cell, tiling.depth, bytes)
                   : Costs::kPerView + Costs::kPerUnstagedSlice * tiling.depth;
    if (fits) most_bytes = std::max(most_bytes, bytes);
  }
  tiling.staging_bytes = std::min(budget, std::max(kAmpleViews * most_bytes, kLeastBytes));
  const double mean = cycles / static_cast<double>(footprint_bytes.size() + 1);
  return {tiling, mean * blocks_for(tiling.size[2], tiling.depth) * (blocks == 1 ? Costs::kOfLoneBlock : 1)};
}

/// With a pitch of twice an odd number, quads of eight neighbouring columns and two rows all lie in different banks.
/// For pairs, the next row's cells lie half the banks further on.
SizeClasses pitches_for(CellKind cell) { return cell == CellKind::quad ? SizeClasses{6, 4} : SizeClasses{16, 32}; }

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

PackedViews Tiling::views_of(int columns, int rows) const {
  const bool is_by_columns = visit_cell(cell, []<class Cell>(Cell) { return kIsByColumns<Cell>; });
  using enum PackedViews::Order;
  return PackedViews::shaped_for(columns, rows, is_by_columns ? by_columns : by_rows);
}

Tiling choose_tiling(const BackprojectionShape& shape) {
  Candidate best;
  const auto consider = [&](CellKind cell, int depth) {
    if (Costs::staged(cell, depth, 0) * blocks_for(shape.slab_slices, depth) >= best.cost) return;
    Tiling tiling{{shape.size[0], shape.size[1], shape.slab_slices}, cell, depth, 0, pitches_for(cell)};
    const auto bytes = visit_cell(cell, [&]<class Cell>(Cell) { return survey_footprints<Cell>(shape, tiling); });
    for (const int blocks : {kBlocksPerMultiprocessor, 1}) {
      if (const Candidate candidate = priced(tiling, bytes, blocks); candidate.cost < best.cost) best = candidate;
    }
  };
  consider(CellKind::quad, Tile::kDeep);
  consider(CellKind::pair, Tile::kDeep);
  for (int depth = Tile::kShallow; depth > 0; depth -= Tile::kDepthStep) {
    // A volume is finished in parts, and each of those must be whole tiles.
    if (Tile::kDeep % depth == 0 || shape.slab_slices <= Tile::kDeep) consider(CellKind::quad, depth);
  }
  return best.tiling;
}

}  // namespace conestream::gpu
