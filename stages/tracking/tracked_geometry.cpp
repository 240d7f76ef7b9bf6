#include "stages/tracking/tracked_geometry.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.hpp"
#include "core/setup.hpp"

namespace conestream {
namespace {

// A frame without a pose is placed between its neighbours if there are few frames, or few degrees, between them.
constexpr int kShortGapViews = 3;
constexpr double kWidestGapDeg = 15;

/// How far the shadows of the volume's middle and of two of its corners move between two poses, scaled to the volume.
double shadow_shift_mm(const Pose& a, const Pose& b, const Setup& setup) {
  const Grid& grid = setup.volume.grid;
  const double to_volume = norm(grid.center() - a.source) / norm(a.center - a.source);
  double most = 0;
  for (const Vec3 point : {grid.center(), grid.origin, 2 * grid.center() - grid.origin}) {
    const auto shadow = [&](const Pose& pose) {
      return pose.project(point, setup.detector.columns, setup.detector.rows);
    };
    const auto [from, to] = std::pair(shadow(a), shadow(b));
    most = std::max(most, to_volume * norm((to[0] - from[0]) * a.column_step + (to[1] - from[1]) * a.row_step));
  }
  return most;
}

/// How well interpolation does on the poses that are known, rms. Those that are not known should fare much the same.
double interpolation_error_mm(const PoseTrack& track, const Setup& setup) {
  const std::vector<int>& views = track.views();
  if (views.size() < 3) return HUGE_VAL;
  double squares = 0;
  for (std::size_t at = 1; at + 1 < views.size(); ++at) {
    const Pose implied = track.between(views[at - 1], views[at + 1], views[at]);
    squares += std::pow(shadow_shift_mm(track.pose_of(views[at]), implied, setup), 2);
  }
  return std::sqrt(squares / static_cast<double>(views.size() - 2));
}

struct Guesses {
  std::vector<int> views;
  bool has_long_gap = false;
};

void report_guesses(const Guesses& guesses, const PoseTrack& track, const Setup& setup, Findings& findings) {
  constexpr double kHarmlessVoxels = 0.25;
  if (guesses.views.empty()) return;
  const auto count = static_cast<double>(guesses.views.size());
  const double share = count / (count + static_cast<double>(track.views().size()));
  const double blur_mm = interpolation_error_mm(track, setup) * std::sqrt(share);
  const Vec3 voxel = setup.volume.grid.voxel_mm();
  const bool is_harmless = !guesses.has_long_gap && blur_mm <= kHarmlessVoxels * std::min({voxel.x, voxel.y, voxel.z});
  const std::string harm = guesses.has_long_gap ? ", across a gap too long to be sure of. Keep the tracker's sight free"
                                                : fmt::format(", which blurs the volume by about {:.2f} mm", blur_mm);
  findings.add(is_harmless ? Severity::correction : Severity::degraded, "interpolated_poses",
               fmt::format("{} frames had no pose, from view {} on, and were placed between their neighbours{}",
                           guesses.views.size(), guesses.views.front(), harm));
}

/// What an untracked scan would get: the planned poses, turned to the frames' measured angles.
TrackedGeometry without_any_pose(const Setup& setup, const FrameWhereabouts& frames) {
  TrackedGeometry tracked{.geometry = setup.geometry};
  Geometry& geometry = tracked.geometry;
  const Orbit orbit = fit_orbit(geometry);
  for (const auto& [view, frame] : frames) {
    if (!frame.angle_deg) continue;
    Pose& pose = geometry.poses[view];
    const double planned_deg = geometry.angles_deg.empty() ? orbit.angle_deg_of(pose.source)
                                                           : std::exchange(geometry.angles_deg[view], *frame.angle_deg);
    pose = orbit.turned(pose, *frame.angle_deg - planned_deg);
  }
  tracked.findings.add(Severity::degraded, "unusable_poses",
                       "the tracker gave no pose for any frame, so the planned ones were used. Keep its sight free, or "
                       "leave out the pose if the scan is not tracked");
  return tracked;
}

/// Gives each frame the pose that came so many frames later.
FrameWhereabouts without_lag(const FrameWhereabouts& frames, int lag) {
  FrameWhereabouts in_step = frames;
  for (auto& [view, frame] : in_step) {
    const auto later = frames.find(view + lag);
    frame.pose = later == frames.end() ? std::nullopt : later->second.pose;
  }
  return in_step;
}

TrackedGeometry placed_by(const PoseTrack& track, const Setup& setup, const FrameWhereabouts& frames) {
  const std::vector<int>& known = track.views();
  if (known.empty() && track.faults().empty()) return without_any_pose(setup, frames);
  if (known.empty()) {
    const auto& [view, fault] = *track.faults().begin();
    throw InputError("none of the frames' poses can be true. That of view {}: {}", view, fault);
  }
  TrackedGeometry tracked;
  Guesses guesses;
  for (int view = 0; view < setup.geometry.views(); ++view) {
    const auto next = std::ranges::lower_bound(known, view);
    if (next != known.end() && *next == view) {
      tracked.geometry.poses.push_back(track.pose_of(view));
      continue;
    }
    // A view that is missing or left out still needs a pose, so that the plan can say what the scan lacks.
    const int before = next == known.begin() ? *next : *std::prev(next), after = next == known.end() ? before : *next;
    tracked.geometry.poses.push_back(track.between(before, after, view));
    if (!frames.contains(view)) continue;
    const bool is_short_gap = after - before - 1 <= kShortGapViews;
    // The short way round says nothing of a gap of nearly a whole turn.
    const bool is_narrow_gap =
        std::abs(track.turn_deg(before, after)) <= kWidestGapDeg && 4 * (after - before) < setup.geometry.views();
    if (const auto fault = track.faults().find(view); fault != track.faults().end()) {
      tracked.left_out[view] = "its pose cannot be true: " + fault->second;
    } else if (before == after || !(is_short_gap || is_narrow_gap)) {
      tracked.left_out[view] = "it has no pose, and does not lie between frames near it that have one";
    } else {
      guesses.views.push_back(view);
      guesses.has_long_gap = guesses.has_long_gap || !is_short_gap;
    }
  }
  tracked.findings.add(Severity::correction, "tracked_poses",
                       fmt::format("{} frames were placed by their own poses", known.size()));
  report_guesses(guesses, track, setup, tracked.findings);
  if (!tracked.left_out.empty()) {
    const auto& [view, reason] = *tracked.left_out.begin();
    tracked.findings.add(Severity::degraded, "unusable_poses",
                         fmt::format("{} frames were left out for their poses; view {} because {}",
                                     tracked.left_out.size(), view, reason));
  }
  return tracked;
}

}  // namespace

TrackedGeometry tracked_geometry(const Setup& setup, const FrameWhereabouts& frames) {
  const PoseTrack track(setup, frames);
  const auto [lag, is_proven] = track.lag();
  if (!is_proven) {
    TrackedGeometry as_stated = placed_by(track, setup, frames);
    if (lag > 0) {
      as_stated.findings.add(Severity::degraded, "late_poses",
                             "the first pose repeats. Unless the gantry waited, the poses come late, and the volume is "
                             "turned. Send each frame's angle_deg to settle that");
    }
    return as_stated;
  }
  const FrameWhereabouts in_step = without_lag(frames, lag);
  TrackedGeometry tracked = placed_by(PoseTrack(setup, in_step), setup, in_step);
  // The lag is known only to the nearest frame, and what is left of it turns the whole volume.
  tracked.findings.add(Severity::degraded, "late_poses",
                       fmt::format("the poses come about {} {} late, so each frame took a later one's. Send each frame "
                                   "with the pose at the time of its exposure",
                                   lag, lag == 1 ? "frame" : "frames"));
  return tracked;
}

}  // namespace conestream
