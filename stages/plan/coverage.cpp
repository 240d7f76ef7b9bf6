#include "stages/plan/coverage.hpp"

#include <algorithm>
#include <cmath>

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
    return &other != &hole && other.sweep == hole.sweep && apart < kClearance + (other.width + hole.width) / 2;
  });
}

}  // namespace

bool Coverage::Hole::contains(double angle) const { return wrapped(angle - start) < width; }

Coverage::Coverage(std::vector<double> angles, std::vector<int> sweeps, int sweep_count)
    : angles_(std::move(angles)), sweeps_(std::move(sweeps)), neighbors_(angles_.size()), sharers_(angles_.size()) {
  sweeps_.resize(angles_.size());
  for (int sweep = 0; sweep < sweep_count; ++sweep) add_sweep(sweep);
  // Tapers that pile up would change faster than the views sample them.
  for (Hole& hole : holes_) hole.tapers = !hole.bridged || !is_crowded(hole, holes_);
}

void Coverage::add_sweep(int sweep) {
  const std::vector<Stop> stops = find_stops(sweep);
  if (stops.empty()) holes_.push_back({.width = 360, .sweep = sweep});
  for (int index = 0; index < std::ssize(stops); ++index) {
    const Stop &stop = stops[index], &next = stops[(index + 1) % stops.size()];
    const std::optional<Hole> hole = hole_after(stops, index);
    if (hole) holes_.push_back(*hole);
    if (!hole) widest_step_ = std::max(widest_step_, stop.gap);
    const bool is_open = hole && !hole->bridged;
    for (const int view : stop.views) {
      neighbors_[view][1] = is_open ? view : next.views.front();
      sharers_[view] = static_cast<int>(stop.views.size());
    }
    for (const int view : next.views) neighbors_[view][0] = is_open ? view : stop.views.front();
  }
  stops_.insert(stops_.end(), stops.begin(), stops.end());
}

std::vector<Coverage::Stop> Coverage::find_stops(int sweep) const {
  constexpr double kSameAngle = 1e-3;
  const auto place = [&](int view) { return wrapped(angles_[view] + kSameAngle); };
  std::vector<int> order;
  for (int view = 0; view < views(); ++view) {
    if (sweeps_[view] == sweep) order.push_back(view);
  }
  std::ranges::stable_sort(order, {}, place);
  std::vector<Stop> stops;
  for (const int view : order) {
    const double gap = stops.empty() ? 360 : place(view) - place(stops.back().views.front());
    if (gap > kSameAngle && !stops.empty()) stops.back().gap = gap;
    if (gap > kSameAngle) stops.emplace_back();
    stops.back().views.push_back(view);
  }
  if (!stops.empty()) stops.back().gap = place(order.front()) + 360 - place(stops.back().views.front());
  return stops;
}

std::optional<Coverage::Hole> Coverage::hole_after(const std::vector<Stop>& stops, int stop) const {
  constexpr int kReach = 8;
  const int count = static_cast<int>(stops.size());
  // Both are those of the denser side.
  double widest = kWidestStep / kStepsInHole, step = widest;
  for (const int side : {-1, 1}) {
    double most = 0, sum = 0;
    for (int distance = 1; distance <= kReach; ++distance) {
      const double gap = stops[(stop + kReach * count + side * distance) % count].gap;
      most = std::max(most, gap);
      sum += gap;
    }
    widest = std::min(widest, most);
    step = std::min(step, sum / kReach);
  }
  // The margins keep round numbers of degrees from falling on either side by chance.
  const double gap = stops[stop].gap;
  if (gap <= std::max(kNarrowestHole, kStepsInHole * widest) + 1e-3) return std::nullopt;
  const int view = stops[stop].views.front();
  return Hole{.start = angles_[view] + step / 2,
              .width = gap - step,
              .bridged = gap - step <= kMostUnmeasuredDeg + 1e-3,
              .sweep = sweeps_[view],
              .step = step};
}

double Coverage::share_among(int view, std::span<const double> angles) const {
  const auto [before, after] = neighbors_[view];
  const double span = std::abs(difference(angles[after], angles[view]) + difference(angles[view], angles[before]));
  return (before == view || after == view ? span : span / 2) / sharers_[view];
}

double Coverage::confidence(double angle, int sweep) const {
  double product = 1;
  for (const Hole& hole : holes_) {
    if (!hole.tapers || hole.sweep != sweep) continue;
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
    return a.sweep == b.sweep && a.bridged == b.bridged && a.tapers == b.tapers &&
           std::abs(difference(a.start, b.start)) < tolerance &&
           std::abs(difference(a.start + a.width, b.start + b.width)) < tolerance;
  });
}

std::vector<Coverage::Hole> Coverage::holes_beyond(double step) const {
  std::vector<Hole> holes = holes_;
  for (const Stop& stop : stops_) {
    const int view = stop.views.front();
    const bool is_open = neighbors_[view][1] == view;
    if (is_open || stop.gap <= std::max(kNarrowestHole, kStepsInHole * step)) continue;
    holes.push_back(
        {.start = angles_[view] + step / 2, .width = stop.gap - step, .bridged = true, .sweep = sweeps_[view]});
  }
  return holes;
}

}  // namespace conestream
