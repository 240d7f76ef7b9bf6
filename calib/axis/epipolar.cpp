#include "calib/axis/epipolar.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace conestream {
namespace {

constexpr double kSpacing = 2;  // Pixels between samples, and between half planes at their far end.
constexpr double kMargin = 2;   // Pixels at the panel's edge that are left for trying other poses.

/// (column, row, 1) times some factor, of a ray from the source.
Vec3 on_panel(const Panel& panel, Vec3 ray) {
  const Pose& pose = panel.pose;
  return coordinates(ray, pose.column_step, pose.row_step, pose.pixel(0, 0, panel.columns, panel.rows) - pose.source);
}

/// How far the rays of each half plane can go from the baseline and stay on a panel.
class PanelEdges {
 public:
  PanelEdges(const Panel& panel, Vec3 baseline, const std::array<Vec3, 3>& step)
      : most_steps_(panel.columns + panel.rows) {
    const std::array inwards{Vec3{1, 0, -kMargin}, Vec3{-1, 0, panel.columns - 1 - kMargin}, Vec3{0, 1, -kMargin},
                             Vec3{0, -1, panel.rows - 1 - kMargin}};
    const Vec3 start = on_panel(panel, baseline);
    const std::array parts{on_panel(panel, step[0]), on_panel(panel, step[1]), on_panel(panel, step[2])};
    for (std::size_t edge = 0; edge < inwards.size(); ++edge) {
      const Vec3 inward = inwards[edge];
      const double room = dot(inward, start);
      if (room > 0) {
        approaches_[edge] = Vec3{dot(inward, parts[0]), dot(inward, parts[1]), dot(inward, parts[2])} / -room;
      } else {
        most_steps_ = 0;
      }
    }
  }

  int steps_inside(double cosine, double sine) const {
    double fastest = 0;
    for (const Vec3& approach : approaches_) fastest = std::max(fastest, dot(approach, {1, cosine, sine}));
    return fastest * most_steps_ > 1 ? static_cast<int>(1 / fastest) : most_steps_;
  }

 private:
  int most_steps_;
  std::array<Vec3, 4> approaches_;  ///< The share of the way to each edge that each of a step's three parts covers.
};

/// Takes the slow part out of a closed profile. That is where an object larger than the panel differs between views.
void remove_trend(std::vector<float>& profile) {
  constexpr int kReach = 4;
  std::vector<float> wrapped(profile.size() + 2 * kReach);
  std::copy(profile.end() - kReach, profile.end(), wrapped.begin());
  std::copy_n(profile.begin(), kReach, std::ranges::copy(profile, &wrapped[kReach]).out);
  for (int offset = -kReach; offset <= kReach; ++offset) {
    const float weight = (kReach + 1.0F - std::abs(offset)) / ((kReach + 1) * (kReach + 1));
    const float* const shifted = &wrapped[kReach + offset];
    for (std::size_t index = 0; index < profile.size(); ++index) profile[index] -= weight * shifted[index];
  }
}

}  // namespace

HalfPlanes::HalfPlanes(const Panel& first, const Panel& second)
    : baseline_(normalized(second.pose.source - first.pose.source)) {
  const Pose& pose = first.pose;
  const double step =
      kSpacing * std::min(norm(pose.column_step), norm(pose.row_step)) / norm(pose.center - pose.source);
  const Vec3 up{0, 0, step}, along = dot(up, baseline_) * baseline_;
  step_ = {along, up - along, cross(baseline_, up)};

  const PanelEdges first_edges(first, baseline_, step_), second_edges(second, -baseline_, step_);
  const double usual_reach = (first.columns + first.rows) / 4.0;
  planes_.resize(static_cast<int>(2 * std::numbers::pi * usual_reach / kSpacing) + 8);
  const std::complex<double> turn = std::polar(1.0, 2 * std::numbers::pi / static_cast<double>(planes_.size()));
  std::complex<double> around = 1;
  for (cpu::HalfPlane& plane : planes_) {
    const double cosine = around.real(), sine = around.imag();
    plane = {static_cast<float>(cosine), static_cast<float>(sine),
             std::min(first_edges.steps_inside(cosine, sine), second_edges.steps_inside(cosine, sine))};
    around *= turn;
  }
  weights_.resize(std::ranges::max(planes_, {}, &cpu::HalfPlane::samples).samples);
  for (int sample = 1; sample <= std::ssize(weights_); ++sample) {
    weights_[sample - 1] = static_cast<float>(1 / (sample * std::sqrt(1 + sample * step * sample * step)));
  }
}

std::vector<float> HalfPlanes::profile(const SmoothView& image, const Panel& panel, Vec3 baseline) const {
  const auto place = [&](Vec3 ray) {
    const Vec3 at = on_panel(panel, ray);
    return std::array{static_cast<float>(at.x), static_cast<float>(at.y), static_cast<float>(at.z)};
  };
  std::vector<float> changes(planes_.size());
  cpu::sum_changes(image.levels, {place(baseline), place(step_[0]), place(step_[1]), place(step_[2])}, planes_,
                   weights_, changes);
  for (float& change : changes) change *= image.per_level;
  remove_trend(changes);
  return changes;
}

Mismatch HalfPlanes::compare(const SmoothView& first_image, const Panel& first, const SmoothView& second_image,
                             const Panel& second) const {
  const std::vector<float> a = profile(first_image, first, baseline_), b = profile(second_image, second, -baseline_);
  Mismatch mismatch;
  for (std::size_t plane = 0; plane < a.size(); ++plane) {
    mismatch = mismatch + Mismatch{std::pow(a[plane] - b[plane], 2), a[plane] * a[plane] + b[plane] * b[plane]};
  }
  return mismatch;
}

}  // namespace conestream
