#pragma once

#include <optional>
#include <vector>

#include "pipeline/backend_choice.hpp"
#include "stages/backend.hpp"

namespace conestream {

/// How a volume is shared out: its plan has the slabs, and each lane takes one slab a round.
struct Partition {
  ScanPlan plan;
  std::vector<BackendOptions> lanes;
  MemoryNeed memory;  ///< The GPU's part is that of one lane.
  /// Where the scan's line integrals are kept for a second pass. Nowhere if it needs none, or no memory can spare them.
  std::optional<Location> stack;
  bool keeps_frames = false;     ///< Stored frames are decoded once, for all the slabs.
  bool gathers_on_gpu = false;   ///< The slabs are put together on GPU 0, for pictures and region growing.
  bool previews_on_gpu = false;  ///< So are the unfinished ones of a live scan.

  int slab_count() const { return static_cast<int>(plan.slabs().size()); }
  int rounds() const { return (slab_count() + static_cast<int>(lanes.size()) - 1) / static_cast<int>(lanes.size()); }
};

/// With as few slabs as fit. A live scan keeps two volumes and its frames.
/// Throws an InputError if the trajectory is unusable, or the volume cannot fit.
Partition partition_for(const Setup& setup, BackendKind kind, bool is_live, int least_slabs = 1);

}  // namespace conestream
