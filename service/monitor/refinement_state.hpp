#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace conestream {

struct RefinedScan;

struct RunningRefinement {
  std::string id;
  double share = 0;
  std::string step;
  bool is_paused = false;
};

/// The part of the service's state that is about refinement.
struct RefinementState {
  std::size_t awaited = 0;  ///< How many scans have no refined report on the disk yet.
  std::optional<RunningRefinement> running;
  std::shared_ptr<const RefinedScan> of_latest;               ///< How that of the latest scan ended, if it has.
  std::vector<std::shared_ptr<const RefinedScan>> unwritten;  ///< Results that are only in memory so far.
  std::string write_error;                                    ///< Why the disk has not taken one of them.
  std::array<std::uint64_t, 3> ended{};                       ///< By ScanStatus.

  /// Null unless the refined result of the scan with this id is in memory.
  const RefinedScan* result_of(const std::string& id) const;

  /// How many scans have not had their turn yet.
  std::size_t waiting() const { return awaited - std::min(awaited, unwritten.size() + (running ? 1 : 0)); }
};

}  // namespace conestream
