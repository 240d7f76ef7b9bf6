#include "service/monitor/live_preview.hpp"

#include <algorithm>
#include <vector>

#include "pipeline/stream/partial_volume.hpp"

namespace conestream {
namespace {

constexpr int kLargestCoarseSide = 128;
constexpr int kSlicesAtOnce = 16;  // Backprojection waits while they are cut.

/// A coarse voxel is the mean of a square of voxels, in the middle slice of the cube that it stands for.
struct Coarsening {
  Index3 stride{};
  Grid grid;

  explicit Coarsening(const Grid& fine) {
    for (int axis = 0; axis < 3; ++axis) {
      stride[axis] = (fine.size[axis] - 1) / kLargestCoarseSide + 1;
      grid.size[axis] = fine.size[axis] / stride[axis];
      grid.step[axis] = stride[axis] * fine.step[axis];
    }
    grid.origin = fine.position((stride[0] - 1) / 2.0, (stride[1] - 1) / 2.0, fine_slice(0));
  }

  int fine_slice(int k) const { return k * stride[2] + stride[2] / 2; }

  void add(const Image<float>& slice, float* coarse) const {
    const float share = 1.0F / static_cast<float>(stride[0] * stride[1]);
    for (int j = 0; j < grid.size[1] * stride[1]; ++j) {
      float* row = coarse + j / stride[1] * grid.size[0];
      for (int i = 0; i < grid.size[0] * stride[0]; ++i) row[i / stride[0]] += share * slice.at(i, j);
    }
  }
};

}  // namespace

bool with_live_volume(const ScanMonitor& monitor, std::uint64_t number,
                      const std::function<void(const ScaledVolume&)>& look) {
  const std::optional<LiveScan> live = monitor.state().live;
  if (!live || live->number != number || !live->reconstructor) return false;
  const bool lent = live->reconstructor->with_partial_volume([&](const Volume& sum, double per_mm) {
    ScaledVolume scaled = in_finished_units(sum, per_mm, live->water_per_mm);
    scaled.volume.grid = live->grid;
    look(scaled);
  });
  // The reconstructor may have moved on meanwhile, and one patient's picture must not pass for another's.
  const std::optional<LiveScan> after = monitor.state().live;
  return lent && after && after->number == number;
}

Volume coarse_live_volume(const ScanMonitor& monitor, const LiveScan& live, Renderer& renderer) {
  const Coarsening coarsening(live.grid);
  Volume coarse = Volume::zeros(coarsening.grid, PixelType::float32);
  for (int first = 0; first < coarse.grid.size[2]; first += kSlicesAtOnce) {
    std::vector<Image<float>> slices(std::min(kSlicesAtOnce, coarse.grid.size[2] - first));
    const auto cut = [&](const ScaledVolume& sum) {
      for (int k = first; Image<float>& slice : slices) slice = renderer.slice(sum, 2, coarsening.fine_slice(k++));
    };
    if (!with_live_volume(monitor, live.number, cut)) return {};
    for (int k = first; const Image<float>& slice : slices) {
      coarsening.add(slice, &coarse.voxels<float>()[coarse.grid.offset(0, 0, k++)]);
    }
  }
  return coarse;
}

}  // namespace conestream
