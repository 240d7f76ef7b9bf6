#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace conestream {

/// What became of the messages since the report before. Each is counted once, in one report.
struct MessageTally {
  std::uint64_t starts = 0, darks = 0, flats = 0, projections = 0, ends = 0, repeated = 0, rejected = 0;
  std::uint64_t before_start = 0;       ///< Of any kind: such as the end message of the scan before.
  std::vector<std::string> rejections;  ///< The first few causes.

  std::uint64_t total() const {
    return starts + darks + flats + projections + ends + repeated + rejected + before_start;
  }
};

}  // namespace conestream
