#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "pipeline/stream/reconstructor.hpp"

namespace conestream {

/// Passes a scan's projections on in the order of their views, with loads that correct the panel's lag.
///
/// A frame's correction needs all the frames before it, so a view waits for those. One that is overtaken by
/// kPatience views is taken for lost, and the next frame stands in for its exposure. If it comes after all, the scan
/// must be passed on anew. So the result depends only on which frames came.
class LagQueue {
 public:
  using Release = std::function<void(Projection)>;
  static constexpr int kPatience = 16;

  /// `detector` must outlive this.
  LagQueue(const Detector& detector, int views, Release release);

  bool has(int view) const { return projections_[view].has_value(); }
  void add(Projection projection);

  /// Passes on the views that still wait. If one came too late, it first calls `restart`, and then passes on all.
  void finish(const std::function<void()>& restart);

  void report(Findings& findings) const;

 private:
  class Chain;

  /// Passes on or gives up each view before `end`, and goes on from there until one is missing.
  void release_up_to(int end);

  const Detector& detector_;
  Release release_;
  std::vector<std::optional<Projection>> projections_;
  std::shared_ptr<Chain> chain_;
  int next_view_ = 0;
  bool has_late_view_ = false;
};

}  // namespace conestream
