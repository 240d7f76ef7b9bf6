#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/support/stopwatch.hpp"
#include "pipeline/stream/reconstructor.hpp"

namespace conestream {

class ScanPlan;

/// Reconstructs a scan whose frames bring their own poses.
///
/// The orbit, the weights and the field of view follow from all the poses together, so no view can go in for good
/// before the last has come. The scan is therefore planned afresh at its end, just as if a table had given the poses.
class TrackedScan {
 public:
  /// Makes a Reconstructor for stored frames. It borrows the idle host memory of the one that took the scan, since
  /// pinning as much again would take longer than the reconstruction.
  using Maker = std::function<std::unique_ptr<Reconstructor>(Setup)>;

  explicit TrackedScan(Maker make) : make_(std::move(make)) {}

  void clear();

  /// Takes every projection of the open scan, since any later one may turn out to have a pose.
  void note(const Projection& projection);
  bool has(int view) const { return projections_.contains(view); }
  bool has_poses() const { return has_poses_; }

  /// As Reconstructor::finish(). Throws an InputError if the poses cannot give a right volume.
  /// Its times count from `stopwatch`.
  Reconstruction finish(Setup setup, const Stopwatch& stopwatch);

  /// After finish(), until clear().
  const std::vector<FrameCorrection>& corrections() const { return corrections_; }

  /// From any thread. Nothing unless finish() is at work.
  std::optional<int> views_done() const;

 private:
  Reconstructor& start(Setup setup);
  void retire();

  Maker make_;
  std::map<int, Projection> projections_;
  bool has_poses_ = false;
  std::vector<FrameCorrection> corrections_;
  mutable std::mutex mutex_;
  std::unique_ptr<Reconstructor> reconstructor_;
  std::future<void> retiring_;
};

/// For a preview: the angle that turns a view's planned pose closest to the frame's own.
std::optional<double> preview_angle_deg(const Projection& projection, const ScanPlan& plan);

}  // namespace conestream
