#include "stages/plan/coverage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/geometry/vec3.hpp"

namespace conestream {
namespace {

constexpr double kNarrowestHole = 5, kWidestStep = 45;
constexpr double kStepsInHole = 3.5;
constexpr double kTaperWidth = 20;
constexpr double kBridgeConfidence = 0.03;

double wrapped(double angle) { return angle - 360 * std::floor(angle / 360); }
double difference(double to, double from) { return std::remainder(to - from, 360.0); }

/// Whether another hole lies near this one, or near the rays that would fill it.
bool is_crowded(const Coverage::Hole& hole, const std::vector<Coverage::Hole>& all) {
  constexpr double kClearance = 3 * kTaperWidth;
  return std::ranges::any_of(all, [&](const Coverage::Hole& other) {
    const double apart = std::abs(std::remainder(other.start + other.width / 2 - hole.start - hole.width / 2, 180.0));
    return &other != &hole && apart < kClearance + (other.width + hole.width) / 2;
  });
}

}  // namespace

bool Coverage::Hole::contains(double angle) const { return wrapped(angle - start) < width; }

Coverage::Coverage(std::vector<double> angles)
    : angles_(std::move(angles)), neighbors_(angles_.size()), sharers_(angles_.size()) {
  find_stops();
  for (int index = 0; index < std::ssize(stops_); ++index) {
    const Stop &stop = stops_[index], &next = stops_[(index + 1) % stops_.size()];
    const std::optional<Hole> hole = hole_after(index);
    if (hole) holes_.push_back(*hole);
    if (!hole) widest_step_ = std::max(widest_step_, stop.gap);
    const bool is_open = hole && !hole->bridged;
    for (const int view : stop.views) {
      neighbors_[view][1] = is_open ? view : next.views.front();
      sharers_[view] = static_cast<int>(stop.views.size());
    }
    for (const int view : next.views) neighbors_[view][0] = is_open ? view : stop.views.front();
  }
  // Tapers that pile up would change faster than the views sample them.
  for (Hole& hole : holes_) hole.tapers = !hole.bridged || !is_crowded(hole, holes_);
}

void Coverage::find_stops() {
  constexpr double kSameAngle = 1e-3;
  const auto place = [&](int view) { return wrapped(angles_[view] + kSameAngle); };
  std::vector<int> order(angles_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, place);
  for (const int view : order) {
    const double gap = stops_.empty() ? 360 : place(view) - place(stops_.back().views.front());
    if (gap > kSameAngle && !stops_.empty()) stops_.back().gap = gap;
    if (gap > kSameAngle) stops_.emplace_back();
    stops_.back().views.push_back(view);
  }
  stops_.back().gap = place(order.front()) + 360 - place(stops_.back().views.front());
}

std::optional<Coverage::Hole> Coverage::hole_after(int stop) const {
  constexpr int kReach = 8;
  const int count = static_cast<int>(stops_.size());
  // Both are those of the denser side.
  double widest = kWidestStep / kStepsInHole, step = widest;
  for (const int side : {-1, 1}) {
    double most = 0, sum = 0;
    for (int distance = 1; distance <= kReach; ++distance) {
      const double gap = stops_[(stop + kReach * count + side * distance) % count].gap;
      most = std::max(most, gap), sum += gap;
    }
    widest = std::min(widest, most), step = std::min(step, sum / kReach);
  }
  // The margins keep round numbers of degrees from falling on either side by chance.
  const double gap = stops_[stop].gap;
  if (gap <= std::max(kNarrowestHole, kStepsInHole * widest) + 1e-3) return std::nullopt;
  return Hole{angles_[stops_[stop].views.front()] + step / 2, gap - step, gap - step <= kMostUnmeasuredDeg + 1e-3};
}

double Coverage::share_among(int view, std::span<const double> angles) const {
  const auto [before, after] = neighbors_[view];
  const double span = std::abs(difference(angles[after], angles[view]) + difference(angles[view], angles[before]));
  return (before == view || after == view ? span : span / 2) / sharers_[view];
}

double Coverage::confidence(double angle) const {
  double product = 1;
  for (const Hole& hole : holes_) {
    if (!hole.tapers) continue;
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
    return a.bridged == b.bridged && a.tapers == b.tapers && std::abs(difference(a.start, b.start)) < tolerance &&
           std::abs(difference(a.start + a.width, b.start + b.width)) < tolerance;
  });
}

std::vector<Coverage::Hole> Coverage::holes_beyond(double step) const {
  std::vector<Hole> holes = holes_;
  for (const Stop& stop : stops_) {
    if (stop.gap > std::max(kNarrowestHole, kStepsInHole * step))
      holes.push_back({angles_[stop.views.front()] + step / 2, stop.gap - step});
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
