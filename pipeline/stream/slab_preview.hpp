#pragma once

#include <deque>

#include "core/support/stopwatch.hpp"
#include "pipeline/operators/operators.hpp"
#include "pipeline/stream/lane.hpp"

namespace conestream {

/// The lanes' unfinished slabs, put together in one volume for those who watch a scan.
class SlabPreview {
 public:
  /// `kind` says where that volume lies: on the first GPU, or in host memory.
  SlabPreview(const Grid& grid, BackendKind kind) : grid_(grid), operators_(kind) {}

  /// Forgets what it has shown, since the lanes begin other slabs.
  void clear();

  /// Attenuation per mm, from the first `busy` lanes. It is gathered anew only so often that they are hardly held up.
  const Volume& of(std::deque<Lane>& lanes, int busy);

 private:
  void copy_slab(Lane& lane);

  Grid grid_;
  Operators operators_;
  Volume volume_;
  bool is_current_ = false;  ///< It shows this round's slabs.
  Stopwatch age_;
  double life_ms_ = 0;
};

}  // namespace conestream
