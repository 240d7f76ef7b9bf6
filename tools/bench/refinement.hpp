#pragma once

#include <optional>

#include "tools/bench/measures.hpp"

namespace conestream::bench {

/// Against the phantom at 70 keV, in the inner four fifths of the field, and away from edges and metal.
struct TissueError {
  double soft_hu = 0, bone_hu = 0;  ///< The mean distance of small patches' means: shading.
  double noise_hu = 0;              ///< Rms within those patches, in soft tissue.
};

struct RefinementMeasure {
  Times times;       ///< From the last frame until the refined volume is complete on the back end.
  Times host_times;  ///< The same until it is in host memory.
  TissueError quick, refined;
  int passes = 0;
  MemoryUse memory;  ///< Of the quick and the refined volume together, beyond the frames.
};

enum class Patient { still, with_screws, moving };

/// Scans the simulator's spine, which is wider than the field, at 110 kV and behind a grid.
RefinementMeasure time_refinement(const Workload& workload, Patient patient, BackendKind backend, int repeats);

}  // namespace conestream::bench
