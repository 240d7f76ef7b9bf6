#include "calib/journals.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/setup/pose_check.hpp"
#include "journal/journalled_scan.hpp"
#include "stages/plan/orbit.hpp"
#include "stages/tracking/tracked_geometry.hpp"

namespace conestream {
namespace {

Frame frame_of_air(const Detector& detector) {
  const bool is_logged = detector.values == Values::line_integrals;
  return to_frame(is_logged ? Image<float>(detector.columns, detector.rows) : detector.flat_field.flat);
}

/// With a blank frame for each view that is missing.
std::vector<FrameMessage> with_blanks(const std::vector<FrameMessage>& frames, const Setup& setup) {
  std::vector<FrameMessage> all(setup.geometry.views(), {.frame = frame_of_air(setup.detector)});
  for (int view = 0; FrameMessage& message : all) message.index = view++;
  for (const FrameMessage& message : frames) all[message.index] = message;
  return all;
}

/// Makes a tracker's poses the planned geometry, and drops the frames that have no known place.
void take_poses(std::vector<FrameMessage>& frames, Setup& setup) {
  FrameWhereabouts whereabouts;
  for (FrameMessage& message : frames) {
    whereabouts[message.index] = {message.pose, std::exchange(message.angle_deg, std::nullopt)};
  }
  const TrackedGeometry tracked = tracked_geometry(setup, whereabouts);
  for (const std::string& warning : tracked.findings.warnings()) logging::warning("{}", warning);
  std::erase_if(frames, [&](const FrameMessage& message) { return tracked.left_out.contains(message.index); });
  setup.geometry = tracked.geometry;
}

/// Keeps only the views that have a frame, each turned to the angle that its frame states.
void take_angles(const std::vector<FrameMessage>& frames, MeasuredRecording& recording) {
  Setup& setup = recording.scan.setup;
  const Geometry& planned = setup.geometry;
  const Orbit orbit = fit_orbit(planned);
  Geometry measured{.circle = planned.circle};
  for (const FrameMessage& message : frames) {
    const Pose& pose = planned.poses[message.index];
    const double planned_deg =
        planned.angles_deg.empty() ? orbit.angle_deg_of(pose.source) : planned.angles_deg[message.index];
    const double turn_deg = std::remainder(message.angle_deg.value_or(planned_deg) - planned_deg, 360.0);
    recording.turns_deg.push_back(turn_deg);
    if (!planned.angles_deg.empty()) measured.angles_deg.push_back(planned_deg + turn_deg);
    measured.poses.push_back(orbit.turned(pose, turn_deg));
  }
  setup.geometry = std::move(measured);
}

/// A frame that states no dose has the configured one, or else the flat's.
void take_doses(const std::vector<FrameMessage>& frames, Detector& detector) {
  const std::vector<double> configured = std::exchange(detector.doses, {});
  const bool are_stated = std::ranges::any_of(frames, [](const FrameMessage& each) { return each.dose.has_value(); });
  if (!detector.flat_field.dose || (configured.empty() && !are_stated)) return;
  for (const FrameMessage& message : frames) {
    const double otherwise = configured.empty() ? *detector.flat_field.dose : configured[message.index];
    detector.doses.push_back(message.dose.value_or(otherwise));
  }
}

}  // namespace

MeasuredRecording read_recording(const std::filesystem::path& journal, Setup setup, LostViews lost_views) {
  constexpr int kFewestViews = 3;
  JournalledScan read = read_journalled_scan(journal, std::move(setup));
  const Detector& detector = read.setup.detector;
  if (detector.values == Values::intensity && detector.flat_field.flat.empty()) {
    throw InputError("neither {} nor the configuration has a flat", journal.string());
  }
  for (const Finding& finding : detector.flat_field.findings) {
    if (finding.severity >= Severity::degraded) throw InputError("{}: {}", journal.string(), finding.text);
  }
  const bool has_poses =
      std::ranges::any_of(read.frames, [](const FrameMessage& each) { return each.pose && !is_lost(*each.pose); });
  if (has_poses) take_poses(read.frames, read.setup);
  const int views = read.setup.geometry.views(), lost = views - static_cast<int>(read.frames.size());
  if (lost > 0 && views - lost < std::max(kFewestViews, views / 2)) {
    throw InputError("{} has only {} of the {} views", journal.string(), views - lost, views);
  }
  if (lost > 0) logging::warning("{} lacks {} of the {} views", journal.string(), lost, views);
  if (lost > 0 && lost_views == LostViews::blank) read.frames = with_blanks(read.frames, read.setup);

  const auto frames = std::make_shared<const std::vector<FrameMessage>>(std::move(read.frames));
  MeasuredRecording recording{{std::move(read.setup), [frames](int view) { return frames->at(view).frame; }}};
  recording.has_poses = has_poses;
  take_angles(*frames, recording);
  take_doses(*frames, recording.scan.setup.detector);
  for (const FrameMessage& message : *frames) {
    if (message.kv) recording.scan.frame_kv.push_back(*message.kv);
  }
  return recording;
}

void turn_back(Geometry& fitted, const std::vector<double>& turns_deg) {
  const Orbit orbit = fit_orbit(fitted);
  for (std::size_t view = 0; view < turns_deg.size(); ++view) {
    fitted.poses[view] = orbit.turned(fitted.poses[view], -turns_deg[view]);
    fitted.angles_deg[view] -= turns_deg[view];
  }
}

Series read_journalled_series(const std::string& name, const std::filesystem::path& journal, FrameKind kind) {
  const auto frames = std::make_shared<std::vector<FrameMessage>>(read_journal(journal).frames);
  std::erase_if(*frames,
                [&](const FrameMessage& each) { return each.kind != kind && each.kind != FrameKind::projection; });
  if (frames->empty()) throw InputError("{} holds no {}", journal.string(), name);
  std::ranges::sort(*frames, {}, &FrameMessage::index);
  const int count = static_cast<int>(frames->size());
  if (kind == FrameKind::projection && frames->back().index - frames->front().index >= count) {
    throw InputError("{} lacks some frames, but those of the {} must follow each other", journal.string(), name);
  }
  return {name, count, [frames](int index) { return frames->at(index).frame; }};
}

}  // namespace conestream
