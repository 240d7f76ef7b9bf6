#include "stages/tracking/pose_track.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/setup.hpp"
#include "core/setup/pose_check.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kLongestLag = 4;  // In frames.

bool is_right_handed(const Pose& pose) {
  return dot(cross(pose.column_step, pose.row_step), pose.center - pose.source) > 0;
}

/// How far the source or a corner of the detector is from one pose to the other, at most.
double distance_mm(const Pose& a, const Pose& b, const Detector& detector) {
  const double turn =
      norm(a.column_step - b.column_step) * detector.columns + norm(a.row_step - b.row_step) * detector.rows;
  return std::max(norm(a.source - b.source), norm(a.center - b.center) + turn / 2);
}

Pose median_pose(std::span<const Pose> poses) {
  PoseRow row{};
  std::vector<double> values(poses.size());
  for (std::size_t number = 0; number < row.size(); ++number) {
    std::ranges::transform(poses, values.begin(), [&](const Pose& pose) { return row_of(pose)[number]; });
    row[number] = median(values);
  }
  return pose_from(row);
}

/// Takes out of a series of values the least-squares fit of a constant, and of waves that come once and twice a turn.
/// That is what another zero, an orbit off its planned centre and a sagging arm add to an angle.
class SwayFilter {
 public:
  explicit SwayFilter(const std::vector<double>& angles_deg) {
    for (const auto& [waves, phase_deg] : {std::pair{0, 0}, {1, 0}, {1, 90}, {2, 0}, {2, 90}}) {
      std::vector<double> wave;
      wave.reserve(angles_deg.size());
      for (const double angle : angles_deg) wave.push_back(std::cos(radians(waves * angle + phase_deg)));
      wave = rest_of(std::move(wave));
      if (root_mean_square(wave) > 1e-6) orthogonal_waves_.push_back(std::move(wave));
    }
  }

  std::vector<double> rest_of(std::vector<double> values) const {
    for (const std::vector<double>& wave : orthogonal_waves_) {
      const double share = std::inner_product(wave.begin(), wave.end(), values.begin(), 0.0) /
                           std::inner_product(wave.begin(), wave.end(), wave.begin(), 0.0);
      for (std::size_t at = 0; at < values.size(); ++at) values[at] -= share * wave[at];
    }
    return values;
  }

 private:
  std::vector<std::vector<double>> orthogonal_waves_;
};

/// The rms of what sway leaves of the leads, without the worst two. Each lag leaves out other views at the ends, so a
/// single wrong reading there would decide between them.
double misfit_of(std::vector<double> angles_deg, std::vector<double> leads) {
  constexpr int kOutliers = 2;
  for (int outlier = 0; outlier < kOutliers; ++outlier) {
    const std::vector<double> rest = SwayFilter(angles_deg).rest_of(leads);
    const auto worst = std::ranges::max_element(rest, {}, [](double lead) { return std::abs(lead); }) - rest.begin();
    angles_deg.erase(angles_deg.begin() + worst);
    leads.erase(leads.begin() + worst);
  }
  return root_mean_square(SwayFilter(angles_deg).rest_of(std::move(leads)));
}

}  // namespace

PoseTrack::PoseTrack(const Setup& setup, const FrameWhereabouts& frames)
    : setup_(setup), frames_(frames), orbit_(fit_orbit(setup.geometry)) {
  for (const auto& [view, frame] : frames) {
    if (!frame.pose || is_lost(*frame.pose)) continue;
    views_.push_back(view);
    poses_[view] = as_delivered(*frame.pose, setup.detector.orientation);
    if (std::string fault = why_absurd(*frame.pose, view); !fault.empty()) faults_[view] = std::move(fault);
  }
  drop_faulty_views();
  distrust_repeats();
  drop_faulty_views();
  distrust_jumps();
  drop_faulty_views();
}

void PoseTrack::drop_faulty_views() {
  std::erase_if(views_, [&](int view) { return faults_.contains(view); });
}

std::string PoseTrack::why_absurd(const Pose& upright, int view) const {
  constexpr double kMostRadii = 3;
  if (std::string fault = why_unfit(upright, setup_.detector); !fault.empty()) return fault;
  const Pose &pose = pose_of(view), &planned = setup_.geometry.poses[view];
  const double from_axis = norm(orbit_.from_axis(pose.source)),
               reach = kMostRadii * norm(planned.center - planned.source);
  if (from_axis < orbit_.radius / kMostRadii || norm(pose.source - orbit_.center) > kMostRadii * orbit_.radius ||
      norm(pose.center - pose.source) > reach) {
    return "it is nowhere near the configuration's orbit: give it in millimetres, in the scanner's world";
  }
  if (is_right_handed(pose) != is_right_handed(planned)) {
    return "it is the mirror image of the configuration's: one of its pixel steps points the wrong way";
  }
  return "";
}

// A tracker that loses sight may repeat its last pose. A gantry that really stood still makes no leap afterwards.
void PoseTrack::distrust_repeats() {
  std::vector<double> steps;
  for (std::size_t at = 1; at < views_.size(); ++at) {
    const double step = std::abs(turn_deg(views_[at - 1], views_[at])) / (views_[at] - views_[at - 1]);
    if (step > 0) steps.push_back(step);
  }
  if (steps.empty()) return;
  const double usual_step = median(steps);
  std::size_t fresh = 0;
  const auto distrust_until = [&](std::size_t end) {
    for (std::size_t stale = fresh + 1; stale < end; ++stale) {
      faults_[views_[stale]] = fmt::format("it repeats that of view {}, though the gantry moved on", views_[fresh]);
    }
  };
  for (std::size_t at = 1; at < views_.size(); ++at) {
    if (pose_of(views_[at]) == pose_of(views_[fresh])) continue;
    const double steps_since_last = views_[at] - views_[at - 1];
    if (std::abs(turn_deg(views_[fresh], views_[at])) > (steps_since_last + 0.5) * usual_step) distrust_until(at);
    fresh = at;
  }
  // No leap can follow the last pose, so there the gantry's own angles decide, or else the planned ones.
  if (std::abs(expected_turn_deg(views_[fresh], views_.back())) > usual_step / 2) distrust_until(views_.size());
}

// The median follows a slow sway, and also a lasting change, such as a panel that is shifted between two arcs.
void PoseTrack::distrust_jumps() {
  constexpr std::size_t kWindow = 15;
  constexpr double kLeastJumpMm = 10, kLeastJumpInSteps = 8;
  if (views_.size() < kWindow) return;
  std::vector<Pose> poses(views_.size());
  std::ranges::transform(views_, poses.begin(), [&](int view) { return unwound(view); });
  std::vector<double> steps(poses.size() - 1);
  for (std::size_t at = 0; at < steps.size(); ++at) steps[at] = distance_mm(poses[at], poses[at + 1], setup_.detector);
  const double limit = std::max(kLeastJumpMm, kLeastJumpInSteps * median(steps));
  for (std::size_t at = 0; at < poses.size(); ++at) {
    const std::size_t first = std::min(at - std::min(at, kWindow / 2), poses.size() - kWindow);
    const double jump = distance_mm(poses[at], median_pose(std::span(poses).subspan(first, kWindow)), setup_.detector);
    if (jump > limit) faults_[views_[at]] = fmt::format("it jumps {:.0f} mm out of its neighbours' path", jump);
  }
}

PoseTrack::Lag PoseTrack::lag() const {
  if (const int frames = lag_behind_angles(); frames > 0) return {frames, true};
  const int repeats = lag_at_start();
  return {repeats, repeats > 0 && measured_deg(views_[0]) && measured_deg(views_[repeats])};
}

// Where the gantry turns unevenly, late poses keep to the angles of an earlier frame better than to their own frame's.
int PoseTrack::lag_behind_angles() const {
  constexpr std::size_t kFewestViews = 30;
  constexpr double kRoundingDeg = 0.002;
  std::vector<int> views;
  std::vector<double> angles;
  for (const int view : views_) {
    bool has_angles = true;
    for (int lag = 0; lag <= kLongestLag; ++lag) has_angles &= measured_deg(view - lag).has_value();
    if (!has_angles) continue;
    views.push_back(view);
    angles.push_back(angle_of(view));
  }
  if (views.size() < kFewestViews) return 0;
  std::array<double, kLongestLag + 1> misfits{};
  for (int lag = 0; lag <= kLongestLag; ++lag) {
    std::vector<double> leads(views.size());
    std::ranges::transform(views, leads.begin(), [&](int view) {
      return std::remainder(turn_deg(views[0], view) - expected_turn_deg(views[0] - lag, view - lag), 360.0);
    });
    misfits[lag] = misfit_of(angles, std::move(leads));
  }
  const auto* best = std::ranges::min_element(misfits);
  return misfits[0] > 2 * *best + kRoundingDeg ? static_cast<int>(best - misfits.begin()) : 0;
}

// A late tracker repeats its first pose while the gantry moves on, and then follows at full speed without a leap.
// A gantry that really waited says so in its angles, or else gathers speed slowly.
int PoseTrack::lag_at_start() const {
  if (std::ssize(views_) <= kLongestLag + 1) return 0;
  int repeats = 0;
  while (repeats <= kLongestLag && pose_of(views_[repeats + 1]) == pose_of(views_[0])) ++repeats;
  if (repeats == 0 || repeats > kLongestLag || views_[repeats + 1] != views_[0] + repeats + 1) return 0;
  const int last = views_[repeats];
  const double step = std::abs(expected_turn_deg(last, last + 1));
  const bool gantry_moved = std::abs(expected_turn_deg(views_[0], last)) > step / 2;
  return gantry_moved && std::abs(turn_deg(last, last + 1)) > 0.75 * step ? repeats : 0;
}

double PoseTrack::turn_deg(int from, int to) const { return std::remainder(angle_of(to) - angle_of(from), 360.0); }

std::optional<double> PoseTrack::measured_deg(int view) const {
  return frames_.contains(view) ? frames_.at(view).angle_deg : std::nullopt;
}

double PoseTrack::expected_deg(int view, bool is_measured) const {
  return is_measured ? measured_deg(view).value_or(0) : orbit_.angle_deg_of(setup_.geometry.poses[view].source);
}

double PoseTrack::expected_turn_deg(int from, int to) const {
  const bool is_measured = measured_deg(from) && measured_deg(to);
  return std::remainder(expected_deg(to, is_measured) - expected_deg(from, is_measured), 360.0);
}

Pose PoseTrack::between(int before, int after, int view) const {
  // The gantry's own angles, or else the planned ones, say how unevenly it turned.
  const bool is_measured = measured_deg(before) && measured_deg(after) && measured_deg(view);
  const double share = before == after ? 0 : static_cast<double>(view - before) / (after - before);
  const double lead_before = angle_of(before) - expected_deg(before, is_measured);
  const double lead_after = angle_of(after) - expected_deg(after, is_measured);
  const double lead = lead_before + share * std::remainder(lead_after - lead_before, 360.0);

  PoseRow row = row_of(unwound(before));
  std::ranges::transform(row, row_of(unwound(after)), row.begin(),
                         [&](double a, double b) { return std::lerp(a, b, share); });
  return orbit_.turned(pose_from(row), expected_deg(view, is_measured) + lead);
}

}  // namespace conestream
