#include "pipeline/stream/tracked_scan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.hpp"
#include "core/setup/pose_check.hpp"
#include "pipeline/stream/measured_scan.hpp"
#include "stages/plan/scan_plan.hpp"
#include "stages/tracking/tracked_geometry.hpp"

namespace conestream {
namespace {

void add_tracking(const TrackedGeometry& tracked, Reconstruction& made) {
  for (const auto& [view, reason] : tracked.left_out) made.discarded.push_back({view, reason});
  std::ranges::sort(made.discarded, {}, &Discarded::view);
  made.findings.add(tracked.findings);
  if (!made.to_refine) return;
  MeasuredScan measured = *made.to_refine;
  measured.findings.add(tracked.findings);
  made.to_refine = std::make_shared<const MeasuredScan>(std::move(measured));
}

}  // namespace

void TrackedScan::clear() {
  projections_.clear();
  corrections_.clear();
  has_poses_ = false;
}

void TrackedScan::note(const Projection& projection) {
  projections_[projection.view] = projection;
  has_poses_ = has_poses_ || projection.pose;
}

Reconstruction TrackedScan::finish(Setup setup, const Stopwatch& stopwatch) {
  std::map<int, Projection> projections = std::exchange(projections_, {});
  FrameWhereabouts frames;
  for (const auto& [view, projection] : projections) frames[view] = {projection.pose, projection.angle_deg};
  const TrackedGeometry tracked = tracked_geometry(setup, frames);
  setup.geometry = tracked.geometry;

  Reconstructor& reconstructor = start(std::move(setup));
  try {
    reconstructor.begin();
    for (auto& [view, projection] : projections) {
      projection.pose.reset();
      projection.angle_deg.reset();
      if (!tracked.left_out.contains(view)) reconstructor.add(std::move(projection));
    }
    const double waited_ms = stopwatch.milliseconds();
    Reconstruction made = reconstructor.finish();
    corrections_ = reconstructor.corrections();
    made.resident_ms += waited_ms;
    made.host_ms += waited_ms;
    add_tracking(tracked, made);
    retire();
    return made;
  } catch (...) {
    retire();
    retiring_.wait();  // The caller's frames may go once it has the error.
    throw;
  }
}

Reconstructor& TrackedScan::start(Setup setup) {
  if (retiring_.valid()) retiring_.wait();  // So that the memory of both is never held at once.
  try {
    auto made = make_(std::move(setup));
    const std::scoped_lock lock(mutex_);
    reconstructor_ = std::move(made);
    return *reconstructor_;
  } catch (const InputError& error) {
    throw InputError("with the frames' own poses, {}", error.what());
  }
}

/// Freeing the buffers takes a while, and the volume need not wait for that.
void TrackedScan::retire() {
  const std::scoped_lock lock(mutex_);
  retiring_ = std::async(std::launch::async, [old = std::move(reconstructor_)]() mutable { old.reset(); });
}

std::optional<int> TrackedScan::views_done() const {
  const std::scoped_lock lock(mutex_);
  return reconstructor_ ? std::optional(reconstructor_->views_done()) : std::nullopt;
}

std::optional<double> preview_angle_deg(const Projection& projection, const ScanPlan& plan) {
  if (!projection.pose || is_lost(*projection.pose)) return projection.angle_deg;
  const double angle_deg = plan.orbit().angle_deg_of(projection.pose->source);
  if (!std::isfinite(angle_deg)) return std::nullopt;
  return angle_deg - plan.source_angle(projection.view, 0.0);
}

}  // namespace conestream
