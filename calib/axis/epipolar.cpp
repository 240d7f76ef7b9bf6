#include "calib/axis/epipolar.hpp"

#include <algorithm>
#include <cmath>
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

void sample_line(const Image<float>& image, Vec3 start, Vec3 step, std::vector<float>& values) {
  const float x0 = start.x, y0 = start.y, w0 = start.z, dx = step.x, dy = step.y, dw = step.z;
  const float right = image.columns - 1.001F, bottom = image.rows - 1.001F;
  const float* __restrict pixels = image.pixels.data();
  float* __restrict out = values.data();
  const int columns = image.columns, count = static_cast<int>(values.size());
  for (int index = 0; index < count; ++index) {
    const auto t = static_cast<float>(index + 1);
    const float per_w = 1 / (w0 + t * dw);
    const float x = std::min(std::max((x0 + t * dx) * per_w, 0.0F), right);
    const float y = std::min(std::max((y0 + t * dy) * per_w, 0.0F), bottom);
    const int column = static_cast<int>(x), row = static_cast<int>(y), at = row * columns + column;
    const float upper = pixels[at] + (x - column) * (pixels[at + 1] - pixels[at]);
    const float lower = pixels[at + columns] + (x - column) * (pixels[at + columns + 1] - pixels[at + columns]);
    out[index] = upper + (y - row) * (lower - upper);
  }
}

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
}

std::vector<float> HalfPlanes::profile(const Image<float>& image, const Panel& panel, Vec3 baseline) const {
  const Vec3 start = on_panel(panel, baseline);
  const float step = norm(steps_.front());
  std::vector<float> changes(steps_.size()), before(samples_.back()), now;
  sample_line(image, start, on_panel(panel, steps_.back()), before);
  for (std::size_t plane = 0; plane < steps_.size(); ++plane) {
    now.resize(samples_[plane]);
    sample_line(image, start, on_panel(panel, steps_[plane]), now);
    const int shared = static_cast<int>(std::min(now.size(), before.size()));
    float sum = 0;
    for (int index = 0; index < shared; ++index) {
      // The fade keeps a feature near the edge from counting in one view and not in the other.
      const float t = index + 1, along = t / (shared + 1), fade = 1 - along * along * along * along;
      sum += (now[index] - before[index]) * fade * fade / (t * std::sqrt(1 + t * t * step * step));
    }
    changes[plane] = sum;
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
