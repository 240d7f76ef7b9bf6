// Times region growing on the GPU beside the usual method, on the solids of `conestream bench grow`.

#include <cstdio>

#include "bench/pass_by_pass/pass_by_pass.hpp"
#include "core/error.hpp"
#include "gpu/device.hpp"
#include "pipeline/finished/region_grower.hpp"
#include "tools/bench/grow_workloads.hpp"

namespace conestream {
namespace {

void compare(Solid solid, const GrowWorkload& workload) {
  const Volume resident = gpu::upload(workload.volume);
  const GrowRequest request{.seeds = {workload.seed}, .range = GrowWorkload::kRange};
  RegionGrower grower;
  std::uint64_t voxels = 0;
  const double own_ms = median_ms([&] { voxels = grower.grow(resident, request).voxel_count; });

  gpu::PassByPass baseline(resident);
  const double baseline_ms = median_ms([&] { baseline.grow(workload.seed, GrowWorkload::kRange); });
  if (baseline.voxel_count() != voxels) {
    throw Error("growing pass by pass found {} voxels, and conestream {}", baseline.voxel_count(), voxels);
  }
  fmt::print("{:<10}{:>11}{:>12.3f}{:>14.3f}\n", name_of(solid), voxels, own_ms, baseline_ms);
}

void compare_all() {
  if (const auto obstacle = gpu::why_unusable()) throw Error("this needs a GPU: {}", *obstacle);
  fmt::print("Milliseconds in {}^3 float32 on {}\n", GrowWorkload::kUsualSide, gpu::device_name());
  fmt::print("{:<10}{:>11}{:>12}{:>14}\n", "Region", "Voxels", "conestream", "Pass by pass");
  for_each_solid(GrowWorkload::kUsualSide, compare);
}

}  // namespace
}  // namespace conestream

int main() {
  try {
    conestream::compare_all();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
