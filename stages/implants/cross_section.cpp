#include "stages/implants/cross_section.hpp"

#include <algorithm>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kLeastRoundSpokes = 13;

/// Where the metal ends along a line from the expected centre.
struct Edge {
  Vec3 direction;
  double distance = 0;  ///< Zero if the line met no metal.
  double peak = 0;
  double slack = 0;  ///< How far off a circle the voxels' size may put it.
};

Edge edge_along(const HounsfieldField& field, Vec3 axis, Vec3 direction, const CrossSection& expected,
                double bridge_mm) {
  const double voxel = field.voxel_along(direction), surface = surface_value(expected.level);
  const double step = std::max(voxel / 2, expected.radius / 8), reach = 2.5 * expected.radius + voxel + bridge_mm;
  // A screw's pitch is about its radius, so the mean over that length smooths its thread away.
  const Vec3 aside = expected.radius / 3 * axis;
  Edge edge{.direction = direction, .slack = 0.2 * voxel + 0.4 * (voxel - field.smallest_voxel())};
  double before = 0;
  for (int n = 0; n * step < reach; ++n) {
    const double distance = n * step;
    const Vec3 point = expected.centre + distance * direction;
    const double value = (field.at(point - aside) + field.at(point) + field.at(point + aside)) / 3;
    if (value >= surface) {
      edge.distance = distance + step;
      edge.peak = std::max(edge.peak, value);
    } else if (before >= surface) {
      edge.distance = distance - step * (surface - value) / (before - value);
    }
    if (value < surface && distance > bridge_mm + (edge.peak > 0 ? edge.distance : expected.radius)) break;
    before = value;
  }
  return edge;
}

struct Circle {
  Vec3 shift;  ///< From the expected centre.
  double radius = 0;

  double miss(const Edge& edge) const { return norm(edge.distance * edge.direction - shift) - radius; }
  double tolerance(const Edge& edge) const { return 0.13 * radius + edge.slack; }
};

/// Each step moves the circle towards the edges. Those far from it pull little, and in the end not at all.
Circle circle_through(const std::vector<Edge>& edges) {
  constexpr int kSteps = 8;
  Circle circle;
  std::vector<double> distances(edges.size());
  for (int step = 0; step < kSteps; ++step) {
    std::ranges::transform(edges, distances.begin(),
                           [&](const Edge& edge) { return circle.miss(edge) + circle.radius; });
    circle.radius = median(distances);
    Vec3 pull;
    double total = 0;
    for (const Edge& edge : edges) {
      const double miss = circle.miss(edge), off = miss / circle.tolerance(edge) / (step < kSteps / 2 ? 2 : 1);
      const double weight = 1 / (1 + off * off * off * off);
      pull = pull + weight * miss * edge.direction;
      total += weight;
    }
    circle.shift = circle.shift + 1.5 / total * pull;
  }
  return circle;
}

}  // namespace

std::array<Vec3, kSpokes> spokes_round(Vec3 axis) {
  std::array<Vec3, kSpokes> spokes{normalized(cross(axis, std::abs(axis.x) < 0.7 ? Vec3{1, 0, 0} : Vec3{0, 1, 0}))};
  const double angle = radians(360.0 / kSpokes), cosine = std::cos(angle), sine = std::sin(angle);
  for (int n = 1; n < kSpokes; ++n) spokes[n] = cosine * spokes[n - 1] + sine * cross(axis, spokes[n - 1]);
  return spokes;
}

double quantile_of(Sections sections, double CrossSection::* member, double share) {
  std::vector<double> values;
  for (const CrossSection& section : sections) values.push_back(section.*member);
  return quantile(values, share);
}

CrossSection cut_across(const HounsfieldField& field, Vec3 axis, const CrossSection& expected, double bridge_mm) {
  std::vector<Edge> edges;
  std::vector<double> peaks;
  for (const Vec3& spoke : spokes_round(axis)) {
    edges.push_back(edge_along(field, axis, spoke, expected, bridge_mm));
    if (edges.back().peak > 0) peaks.push_back(edges.back().peak);
  }
  if (peaks.empty()) return {.centre = expected.centre};
  const Circle circle = circle_through(edges);
  const auto on_circle = std::ranges::count_if(
      edges, [&](const Edge& edge) { return edge.peak > 0 && std::abs(circle.miss(edge)) < circle.tolerance(edge); });
  return {.centre = expected.centre + circle.shift,
          .radius = circle.radius,
          .level = median(peaks),
          .is_round = on_circle >= kLeastRoundSpokes && circle.radius < 2 * expected.radius};
}

}  // namespace conestream
