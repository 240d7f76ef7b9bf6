#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "service/refine/backlog.hpp"

/// Refinement of scans whose frames are no longer in memory.
namespace conestream {

/// The scans that an earlier process left unrefined in the output folder, oldest first.
std::vector<RefinementJob> jobs_left_in(const std::filesystem::path& root);

struct JournalReading {
  BackendKind backend = BackendKind::cpu;
  GpuSettings gpu;  ///< Journals do not have the machine's settings.
  /// Called before each frame is read, on any thread. It must not wait, and may throw to end the work.
  std::function<void()> before_frame;
};

/// Gives the job its frames and its identity from the journal in its folder. What was learnt about the frames is not in
/// the journal, so this makes the quick volume once more. Throws an Error that says why it cannot.
void measure_again(RefinementJob& job, const std::filesystem::path& folder, const JournalReading& reading);

}  // namespace conestream
