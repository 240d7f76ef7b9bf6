#include <algorithm>

#include "gpu/projection/projection.cuh"
#include "gpu/projection/sheet_projection.cuh"

namespace conestream::gpu {
namespace {

/// Tries fewer rows a lane until their lines fit in shared memory, and few of them overhang.
template <int kRows>
GroupProjector project_rows(ProjectionJob job, const ViewGroup& group, cudaStream_t stream) {
  constexpr int kFewestRows = 4, kTileRows = kRows * SheetLanes::kCount;
  constexpr std::size_t kAmpleBytes = 20 << 10, kMostBytes = 48 << 10;  // The rest of that memory serves as cache.
  constexpr float kToleranceAPlane = 1.0F / 2048;
  // The last tile's rows may overhang the detector, and climb faster than any of its own.
  const double climb = group.most_slices_a_plane * (1.1 + 2.0 * kTileRows / group.rows);
  const double slices = kTileRows * group.most_slices_a_row + PackedVolume::kBrick * climb + VoxelRun::kSlices + 3;
  const SheetLayout layout{.most_passes = static_cast<int>(std::min(std::ceil(slices / SheetLanes::kSlicesAPass), 1e4)),
                           .tolerance = kToleranceAPlane * std::min(job.volume.size[0], job.volume.size[1])};
  const std::size_t bytes = sizeof(LineCell) * SheetLanes::kPerBlock * layout.line_pitch();
  const int tiles = static_cast<int>(blocks_for(job.seen_rows.size(), kTileRows));
  if constexpr (kRows > kFewestRows) {
    const bool overhangs = 3 * job.seen_rows.size() < 2 * kTileRows * tiles;
    if (bytes > kAmpleBytes || overhangs) return project_rows<kRows / 2>(job, group, stream);
  }
  if (bytes > kMostBytes) return {};
  return [=](float* stack, const ViewRays* views, int count) {
    const dim3 blocks(blocks_for(job.columns, SheetLanes::kPerWarp), blocks_for(count, SheetLanes::kWarps), tiles);
    sheet_projection<kRows><<<blocks, SheetLanes::kThreads, bytes, stream>>>(job.into(stack, views, count), layout);
    check_launch();
  };
}

}  // namespace

GroupProjector project_by_sheets(const ProjectionJob& job, const ViewGroup& group, cudaStream_t stream) {
  constexpr int kMostRows = 16;  // More would leave too few warps on a multiprocessor.
  return project_rows<kMostRows>(job, group, stream);
}

}  // namespace conestream::gpu
