#include "stages/coverage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/vec3.hpp"

namespace conestream {
namespace {

constexpr double kNarrowestHole = 5, kWidestBridge = 15, kWidestStep = 45;
constexpr double kStepsInHole = 3.5;
constexpr double kTaperWidth = 20;
constexpr double kBridgeConfidence = 0.03;

double wrapped(double angle) { return angle - 360 * std::floor(angle / 360); }
double difference(double to, double from) { return std::remainder(to - from, 360.0); }

/// The mean of a few gaps on the denser side of gap `index`.
double usual_step(const std::vector<double>& gaps, int index) {
  constexpr int kReach = 4;
  const int count = static_cast<int>(gaps.size());
  double before = 0, after = 0;
  for (int distance = 1; distance <= kReach; ++distance) {
    before += gaps[(index + kReach * count - distance) % count];
    after += gaps[(index + distance) % count];
  }
  return std::min(before, after) / kReach;
}

}  // namespace

bool Coverage::Hole::contains(double angle) const { return wrapped(angle - start) < width; }

Coverage::Coverage(std::vector<double> angles)
    : angles_(std::move(angles)), order_(angles_.size()), gaps_(angles_.size()), neighbors_(angles_.size()) {
  const int count = static_cast<int>(angles_.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](int view) { return wrapped(angles_[view]); });
  for (int index = 0; index < count; ++index) {
    const double next = index + 1 < count ? wrapped(angles_[order_[index + 1]]) : wrapped(angles_[order_[0]]) + 360;
    gaps_[index] = next - wrapped(angles_[order_[index]]);
  }
  for (int index = 0; index < count; ++index) {
    const int view = order_[index], next = order_[(index + 1) % count];
    const double gap = gaps_[index], step = std::min(usual_step(gaps_, index), kWidestStep / kStepsInHole);
    // The margins keep round numbers of degrees from falling on either side by chance.
    const bool is_hole = gap > std::max(kNarrowestHole, kStepsInHole * step) + 1e-3;
    const bool is_open = is_hole && gap - step > kWidestBridge + 1e-3;
    if (is_hole) holes_.push_back({angles_[view] + step / 2, gap - step, !is_open});
    if (!is_hole) widest_step_ = std::max(widest_step_, gap);
    neighbors_[view][1] = is_open ? view : next;
    neighbors_[next][0] = is_open ? next : view;
  }
}

double Coverage::share_among(int view, std::span<const double> angles) const {
  const auto [before, after] = neighbors_[view];
  const double span = std::abs(difference(angles[after], angles[view]) + difference(angles[view], angles[before]));
  return before == view || after == view ? span : span / 2;
}

double Coverage::confidence(double angle) const {
  double product = 1;
  for (const Hole& hole : holes_) {
    const auto rise = [](double distance) {
      return distance < kTaperWidth ? std::pow(std::sin(radians(90 * distance / kTaperWidth)), 2) : 1;
    };
    const double past_end = wrapped(angle - hole.start) - hole.width;
    const double taper = past_end < 0 ? 0 : rise(past_end) * rise(360 - hole.width - past_end);
    product *= hole.bridged ? std::lerp(kBridgeConfidence, 1.0, taper) : taper;
  }
  return product;
}

bool Coverage::has_holes_of(const Coverage& other, double tolerance) const {
  return std::ranges::is_permutation(holes_, other.holes_, [=](const Hole& a, const Hole& b) {
    return a.bridged == b.bridged && std::abs(difference(a.start, b.start)) < tolerance &&
           std::abs(difference(a.start + a.width, b.start + b.width)) < tolerance;
  });
}

std::vector<Coverage::Hole> Coverage::holes_beyond(double step) const {
  std::vector<Hole> holes = holes_;
  for (std::size_t index = 0; index < gaps_.size(); ++index) {
    if (gaps_[index] > std::max(kNarrowestHole, kStepsInHole * step)) {
      holes.push_back({angles_[order_[index]] + step / 2, gaps_[index] - step});
    }
  }
  return holes;
}

double unmeasured_degrees(const std::vector<Coverage::Hole>& holes, const Fan& fan) {
  constexpr int kPerDegree = 4, kTurn = 360 * kPerDegree, kPointsOnRim = 72;
  if (holes.empty()) return 0;
  std::vector<bool> in_hole(kTurn);
  for (int sample = 0; sample < kTurn; ++sample) {
    in_hole[sample] =
        std::ranges::any_of(holes, [&](const auto& hole) { return hole.contains((sample + 0.5) / kPerDegree); });
  }
  const auto measured = [&](double source_deg, double fan_deg) {
    return fan_deg > fan.low_deg - 1e-6 && fan_deg < fan.high_deg + 1e-6 &&
           !in_hole[static_cast<int>(wrapped(source_deg) * kPerDegree) % kTurn];
  };
  int worst = 0;
  for (const double reach : {0.0, std::sin(radians(fan.reach_deg()))}) {
    // A line through the point, at `heading` to the point's bearing, leaves the source at this fan angle.
    std::array<int, kPointsOnRim> missing{};
    for (int sample = 0; sample < kTurn / 2; ++sample) {
      const double heading = (sample + 0.5) / kPerDegree,
                   fan_deg = degrees(std::asin(reach * std::sin(radians(heading))));
      for (int point = 0; point < kPointsOnRim; ++point) {
        const double source = 360.0 * point / kPointsOnRim + heading - 90 + fan_deg;
        missing[point] += !measured(source, fan_deg) && !measured(opposite_angle(source, fan_deg), -fan_deg);
      }
    }
    worst = std::max(worst, std::ranges::max(missing));
  }
  return static_cast<double>(worst) / kPerDegree;
}

}  // namespace conestream
