#include "calib/axis/epipolar.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace conestream {
namespace {

constexpr double kSpacing = 2;  // Pixels between samples, and between half planes at their far end.
constexpr double kMargin = 2;   // Pixels at the panel's edge that are left for trying other poses.

/// (column, row, 1) times some factor, of a ray from the source.
Vec3 on_panel(const Panel& panel, Vec3 ray) {
  const Pose& pose = panel.pose;
  return coordinates(ray, pose.column_step, pose.row_step, pose.pixel(0, 0, panel.columns, panel.rows) - pose.source);
}

/// How many steps a ray can take from the baseline and stay on the panel.
int steps_inside(const Panel& panel, Vec3 baseline, Vec3 step) {
  const Vec3 start = on_panel(panel, baseline), change = on_panel(panel, step);
  double steps = panel.columns + panel.rows;
  for (const Vec3 inward : {Vec3{1, 0, -kMargin}, Vec3{-1, 0, panel.columns - 1 - kMargin}, Vec3{0, 1, -kMargin},
                            Vec3{0, -1, panel.rows - 1 - kMargin}}) {
    if (dot(inward, start) < 0) return 0;
    if (dot(inward, change) < 0) steps = std::min(steps, -dot(inward, start) / dot(inward, change));
  }
  return static_cast<int>(steps);
}

/// Interpolates along lines across an image. Places are worked out apart from the look-ups, so that they vectorise.
class LineSampler {
 public:
  LineSampler(const Image<float>& image, int most_samples)
      : image_(image), pixels_(most_samples), across_(most_samples), down_(most_samples) {}

  /// At `start` plus 1, 2, 3 and so on times `step`, which are as on_panel() gives them.
  void sample(Vec3 start, Vec3 step, std::vector<float>& values) {
    const float x0 = start.x, y0 = start.y, w0 = start.z, dx = step.x, dy = step.y, dw = step.z;
    const float right = image_.columns - 1.001F, bottom = image_.rows - 1.001F;
    const int columns = image_.columns, count = static_cast<int>(values.size());
    for (int index = 0; index < count; ++index) {
      const float t = index + 1, per_w = 1 / (w0 + t * dw);
      const float x = std::min(std::max((x0 + t * dx) * per_w, 0.0F), right);
      const float y = std::min(std::max((y0 + t * dy) * per_w, 0.0F), bottom);
      const int column = static_cast<int>(x), row = static_cast<int>(y);
      pixels_[index] = row * columns + column;
      across_[index] = x - column;
      down_[index] = y - row;
    }
    for (int index = 0; index < count; ++index) {
      const float* at = &image_.pixels[pixels_[index]];
      const float left = at[0] + down_[index] * (at[columns] - at[0]),
                  next = at[1] + down_[index] * (at[columns + 1] - at[1]);
      values[index] = left + across_[index] * (next - left);
    }
  }

 private:
  const Image<float>& image_;
  std::vector<int> pixels_;
  std::vector<float> across_, down_;
};

/// Takes the slow part out of a closed profile. That is where an object larger than the panel differs between views.
std::vector<float> without_trend(const std::vector<float>& profile) {
  constexpr int kReach = 4;
  const int count = static_cast<int>(profile.size());
  std::vector<float> detail = profile;
  for (int index = 0; index < count; ++index) {
    for (int offset = -kReach; offset <= kReach; ++offset) {
      detail[index] -=
          profile[(index + offset + count) % count] * (kReach + 1 - std::abs(offset)) / ((kReach + 1) * (kReach + 1));
    }
  }
  return detail;
}

}  // namespace

HalfPlanes::HalfPlanes(const Panel& first, const Panel& second)
    : baseline_(normalized(second.pose.source - first.pose.source)) {
  const Pose& pose = first.pose;
  const double step =
      kSpacing * std::min(norm(pose.column_step), norm(pose.row_step)) / norm(pose.center - pose.source);
  const double usual_reach = (first.columns + first.rows) / 4.0;
  const int count = static_cast<int>(2 * std::numbers::pi * usual_reach / kSpacing) + 8;
  for (int index = 0; index < count; ++index) {
    const Vec3 across = rotated({0, 0, step}, baseline_, 2 * std::numbers::pi * index / count);
    steps_.push_back(across);
    samples_.push_back(std::min(steps_inside(first, baseline_, across), steps_inside(second, -baseline_, across)));
  }
  const int most = std::ranges::max(samples_);
  for (int sample = 1; sample <= most; ++sample) {
    weights_.push_back(static_cast<float>(1 / (sample * std::hypot(1, sample * step))));
  }
}

std::vector<float> HalfPlanes::profile(const Image<float>& image, const Panel& panel, Vec3 baseline) const {
  const Vec3 start = on_panel(panel, baseline);
  LineSampler sampler(image, static_cast<int>(weights_.size()));
  std::vector<float> changes(steps_.size()), before(samples_.back()), now;
  sampler.sample(start, on_panel(panel, steps_.back()), before);
  for (std::size_t plane = 0; plane < steps_.size(); ++plane) {
    now.resize(samples_[plane]);
    sampler.sample(start, on_panel(panel, steps_[plane]), now);
    const int shared = static_cast<int>(std::min(now.size(), before.size()));
    const float per_sample = 1.0F / (shared + 1);
    for (int index = 0; index < shared; ++index) {
      // The fade keeps a feature near the edge from counting in one view and not in the other.
      const float along = (index + 1) * per_sample, fade = 1 - along * along * along * along;
      before[index] = (now[index] - before[index]) * fade * fade * weights_[index];
    }
    changes[plane] = std::reduce(before.begin(), before.begin() + shared);
    std::swap(now, before);
  }
  return without_trend(changes);
}

Mismatch HalfPlanes::compare(const Image<float>& first_image, const Panel& first, const Image<float>& second_image,
                             const Panel& second) const {
  const std::vector<float> a = profile(first_image, first, baseline_), b = profile(second_image, second, -baseline_);
  Mismatch mismatch;
  for (std::size_t plane = 0; plane < a.size(); ++plane) {
    mismatch = mismatch + Mismatch{std::pow(a[plane] - b[plane], 2), a[plane] * a[plane] + b[plane] * b[plane]};
  }
  return mismatch;
}

}  // namespace conestream
