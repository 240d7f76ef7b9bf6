#include "stages/implants/cross_section.hpp"

#include <algorithm>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kLeastRoundSpokes = 13;

/// One number for each spoke. Loops over these become vectors.
using BySpoke = std::array<float, kSpokes>;

/// Each spoke's direction in the plane of a cut. The first lies along x.
struct UnitCircle {
  BySpoke x, y;
};

const UnitCircle& unit_circle() {
  static const UnitCircle circle = [] {
    UnitCircle made{};
    for (int n = 0; n < kSpokes; ++n) {
      made.x[n] = static_cast<float>(std::cos(radians(360.0 * n / kSpokes)));
      made.y[n] = static_cast<float>(std::sin(radians(360.0 * n / kSpokes)));
    }
    return made;
  }();
  return circle;
}

/// The value that would stand at place `rank` if they were sorted. For so few, counting is quicker than sorting.
float ranked(const BySpoke& values, int rank) {
  std::array<int, kSpokes> smaller{};
  for (const float other : values) {
    for (int n = 0; n < kSpokes; ++n) smaller[n] += other < values[n] ? 1 : 0;
  }
  float found = -INFINITY;
  for (int n = 0; n < kSpokes; ++n) found = std::max(found, smaller[n] <= rank ? values[n] : -INFINITY);
  return found;
}

/// Where the metal ends along each spoke from the expected centre.
struct Edges {
  BySpoke distances{};  ///< Zero if the spoke met no metal, and so is its peak.
  BySpoke peaks{};
  BySpoke slacks{};  ///< How far off a circle the voxels' size may put an edge.
};

Edges edges_round(const HounsfieldField& field, Vec3 axis, const std::array<Vec3, kSpokes>& spokes,
                  const CrossSection& expected, float bridge_mm) {
  const auto surface = static_cast<float>(surface_value(expected.level)), radius = static_cast<float>(expected.radius);
  // A screw's pitch is about its radius, so the mean over that length smooths its thread away.
  const FourPlaces centre = field.place_of(expected.centre), aside = field.step_of(expected.radius / 3 * axis);
  const auto mean_at = [&](const FourPlaces& places) {
    const auto shifted = [&](double way) { return field.at(places.moved(four_times(way), aside)); };
    return (shifted(-1) + field.at(places) + shifted(1)) / 3;
  };
  const Float4 at_centre = mean_at(centre);
  Edges edges;
  for (int first = 0; first < kSpokes; first += 4) {
    const Float4 voxel = field.voxels_along(four_from(spokes, first));
    const Float4 step = voxel / 2 > radius / 8 ? voxel / 2 : radius / 8, reach = 2.5F * radius + voxel + bridge_mm;
    const FourPlaces outward = field.steps_of(four_from(spokes, first));
    Float4 distance{}, edge{}, peak{}, before{};
    Int4 goes_on = distance < reach;
    for (Float4 value = at_centre;; value = mean_at(centre.moved(distance, outward))) {
      const Int4 is_metal = goes_on & (value >= surface), leaves_metal = goes_on & ~is_metal & (before >= surface);
      edge = is_metal ? distance + step : leaves_metal ? distance - step * (surface - value) / (before - value) : edge;
      peak = (is_metal & (value > peak)) ? value : peak;
      goes_on &= is_metal | (distance <= bridge_mm + (peak > 0 ? edge : radius));
      distance += step;
      goes_on &= distance < reach;
      if (!any_of(goes_on)) break;
      before = value;
    }
    for (int n = 0; n < 4; ++n) {
      edges.distances[first + n] = edge[n];
      edges.peaks[first + n] = peak[n];
      edges.slacks[first + n] = 0.2F * voxel[n] + 0.4F * (voxel[n] - static_cast<float>(field.smallest_voxel()));
    }
  }
  return edges;
}

/// In the plane of a cut, whose origin is the expected centre.
struct Circle {
  float x = 0, y = 0, radius = 0;

  /// From its centre to each edge.
  BySpoke distances_to(const Edges& edges) const {
    const UnitCircle& spokes = unit_circle();
    BySpoke distances{};
    for (int n = 0; n < kSpokes; ++n) {
      const float across = edges.distances[n] * spokes.x[n] - x, down = edges.distances[n] * spokes.y[n] - y;
      distances[n] = std::sqrt(across * across + down * down);
    }
    return distances;
  }

  float tolerance(float slack) const { return 0.13F * radius + slack; }
};

/// Each step moves the circle towards the edges. Those far from it pull little, and in the end not at all.
Circle circle_through(const Edges& edges) {
  constexpr int kSteps = 8;
  const UnitCircle& spokes = unit_circle();
  Circle circle;
  for (int step = 0; step < kSteps; ++step) {
    const BySpoke distances = circle.distances_to(edges);
    circle.radius = ranked(distances, kSpokes / 2);
    const float leniency = step < kSteps / 2 ? 2 : 1;
    BySpoke weights{};
    for (int n = 0; n < kSpokes; ++n) {
      const float off = (distances[n] - circle.radius) / (leniency * circle.tolerance(edges.slacks[n]));
      weights[n] = 1 / (1 + off * off * off * off);
    }
    float pull_x = 0, pull_y = 0, total = 0;
    for (int n = 0; n < kSpokes; ++n) {
      const float pull = weights[n] * (distances[n] - circle.radius);
      pull_x += pull * spokes.x[n];
      pull_y += pull * spokes.y[n];
      total += weights[n];
    }
    circle.x += 1.5F * pull_x / total;
    circle.y += 1.5F * pull_y / total;
  }
  return circle;
}

}  // namespace

std::array<Vec3, kSpokes> spokes_round(Vec3 axis) {
  const Vec3 x = normalized(cross(axis, std::abs(axis.x) < 0.7 ? Vec3{1, 0, 0} : Vec3{0, 1, 0})), y = cross(axis, x);
  const UnitCircle& circle = unit_circle();
  std::array<Vec3, kSpokes> spokes;
  for (int n = 0; n < kSpokes; ++n) spokes[n] = circle.x[n] * x + circle.y[n] * y;
  return spokes;
}

double quantile_of(Sections sections, double CrossSection::* member, double share) {
  std::vector<double> values(sections.size());
  std::ranges::transform(sections, values.begin(), member);
  return quantile(std::move(values), share);
}

CrossSection cut_across(const HounsfieldField& field, Vec3 axis, const CrossSection& expected, double bridge_mm) {
  const std::array spokes = spokes_round(axis);
  const Edges edges = edges_round(field, axis, spokes, expected, static_cast<float>(bridge_mm));
  const auto empty_spokes = static_cast<int>(std::ranges::count(edges.peaks, 0));
  if (empty_spokes == kSpokes) return {.centre = expected.centre};
  const Circle circle = circle_through(edges);
  const BySpoke distances = circle.distances_to(edges);
  int on_circle = 0;
  for (int n = 0; n < kSpokes; ++n) {
    if (edges.peaks[n] > 0 && std::abs(distances[n] - circle.radius) < circle.tolerance(edges.slacks[n])) ++on_circle;
  }
  return {.centre = expected.centre + circle.x * spokes[0] + circle.y * spokes[kSpokes / 4],
          .radius = circle.radius,
          .level = ranked(edges.peaks, empty_spokes + (kSpokes - empty_spokes) / 2),  // The median of the others.
          .is_round = on_circle >= kLeastRoundSpokes && circle.radius < 2 * expected.radius};
}

}  // namespace conestream
