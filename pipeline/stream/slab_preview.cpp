#include "pipeline/stream/slab_preview.hpp"

#include "stages/steps/element_step.hpp"

namespace conestream {

void SlabPreview::clear() {
  is_current_ = false;
  // Host memory may be needed for the finished volume. The GPU's is set aside, and freeing it would stall the lanes.
  if (volume_.location == Location::host) volume_ = {};
}

const Volume& SlabPreview::of(std::deque<Lane>& lanes, int busy) {
  constexpr double kRestPerCopy = 20;  // So that watching holds up the lanes for under 5% of the time.
  if (is_current_ && age_.milliseconds() <= life_ms_) return volume_;
  const Stopwatch copying;
  if (!volume_.data) {
    // A volume in host memory may be larger than any that the operators make.
    volume_ = operators_.kind() == BackendKind::cpu ? Volume::zeros(grid_, PixelType::float32)
                                                    : operators_.make_volume(grid_);
  } else if (!is_current_) {
    operators_.apply(Fill{elements_of(volume_), 0});
  }
  for (int lane = 0; lane < busy; ++lane) copy_slab(lanes[lane]);
  is_current_ = true;
  life_ms_ = kRestPerCopy * copying.milliseconds();
  age_ = {};
  return volume_;
}

void SlabPreview::copy_slab(Lane& lane) {
  const std::span<float> part = lane.part_of(volume_);
  float scale = 1;
  lane.with_partial_sum([&](const Volume& sum, double per_mm) {
    lane.backend().download(sum, part);
    scale = static_cast<float>(per_mm);
  });
  const Elements slab{part.data(),
                      {grid_.size[0], grid_.size[1], static_cast<int>(part.size() / grid_.offset(0, 0, 1))}};
  operators_.apply(WeightedSum{slab, scale, slab, 0, slab});
}

}  // namespace conestream
