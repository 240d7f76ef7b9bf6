#include "stages/plan/convex_body.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

namespace conestream {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kTolerance = 1e-3;

/// A ray from the body's center. How near a plane is along it is 1 over the multiple of `direction` that reaches it.
struct Probe {
  Vec3 direction;
  double nearness = 0;         ///< Of the nearest plane of all.
  double chosen_nearness = 0;  ///< Of the nearest among those chosen so far.
  std::size_t plane = 0;       ///< The nearest of all.

  /// The share by which the ray is too long.
  double excess() const { return nearness > 0 ? 1 - chosen_nearness / nearness : 0; }
};

/// Directions on a golden-angle spiral, which covers a sphere evenly. The sphere is stretched to the body's shape.
std::vector<Probe> spread_probes(const Orbit& orbit, double radius, double half_height) {
  constexpr int kProbes = 1200;
  const double golden_angle = std::numbers::pi * (3 - std::sqrt(5.0));
  const SourceAxes axes = orbit.axes_at(orbit.source_at(0));
  std::vector<Probe> probes(kProbes);
  for (int index = 0; index < kProbes; ++index) {
    const double up = 1 - (2 * index + 1.0) / kProbes, around = index * golden_angle;
    const Vec3 outwards = std::cos(around) * axes.tangent + std::sin(around) * axes.inward;
    probes[index].direction = radius * std::sqrt(1 - up * up) * outwards + half_height * up * axes.up;
  }
  return probes;
}

/// Widths through `center` at right angles to the axis, in `count` directions.
std::vector<double> widths_of(std::span<const HalfSpace> bounds, const Orbit& orbit, Vec3 center, int count) {
  std::vector<double> widths;
  for (int index = 0; index < count; ++index) {
    const Stretch across = stretch_within(bounds, center, orbit.axes_at(orbit.source_at(180.0 * index / count)).inward);
    widths.push_back(std::min(across.high - across.low, 2 * orbit.radius));
  }
  return widths;
}

/// The body is convex, so a cell is inside wherever its four corners are.
void find_inner_slices(FieldOfView& field, const Grid& grid) {
  constexpr int kCells = FieldOfView::kCells;
  field.cells_per_i = static_cast<float>(kCells) / static_cast<float>(grid.size[0]);
  field.cells_per_j = static_cast<float>(kCells) / static_cast<float>(grid.size[1]);
  Span corners[kCells + 1][kCells + 1];
  for (int y = 0; y <= kCells; ++y) {
    for (int x = 0; x <= kCells; ++x) {
      corners[y][x] = field.cut({0, FieldOfView::kFarSlice}, static_cast<float>(x) / field.cells_per_i,
                                static_cast<float>(y) / field.cells_per_j, 0, field.face_count);
    }
  }
  for (int y = 0; y < kCells; ++y) {
    for (int x = 0; x < kCells; ++x) {
      const std::array four{corners[y][x], corners[y][x + 1], corners[y + 1][x], corners[y + 1][x + 1]};
      field.inner_slices[y][x] = {std::ranges::max(four, {}, &Span::first).first,
                                  std::ranges::min(four, {}, &Span::last).last};
    }
  }
}

}  // namespace

Stretch stretch_within(std::span<const HalfSpace> bounds, Vec3 point, Vec3 direction) {
  Stretch stretch{-kInfinity, kInfinity};
  for (const HalfSpace& bound : bounds) {
    const double depth = bound.depth_of(point), slope = dot(bound.normal, direction);
    if (slope > 0) stretch.low = std::max(stretch.low, -depth / slope);
    if (slope < 0) stretch.high = std::min(stretch.high, -depth / slope);
    if (slope == 0 && depth <= 0) return {kInfinity, -kInfinity};
  }
  return stretch;
}

// Each probe finds the plane that it meets first. Then, again and again, the probe that overshoots the faces chosen so
// far by the most adds its own.
ConvexBody::ConvexBody(std::span<const HalfSpace> bounds, const Orbit& orbit) : orbit_(orbit), center_(orbit.center) {
  const Stretch on_axis = stretch_within(bounds, orbit.center, orbit.axis);
  if (!(on_axis.low < on_axis.high && std::isfinite(on_axis.high - on_axis.low))) return;
  center_ = orbit.center + (on_axis.low + on_axis.high) / 2 * orbit.axis;
  std::vector<Vec3> pulls;  // A probe's direction times one of these is that plane's nearness.
  pulls.reserve(bounds.size());
  for (const HalfSpace& bound : bounds) pulls.push_back(-bound.normal / bound.depth_of(center_));
  const double radius = std::ranges::max(widths_of(bounds, orbit, center_, 2)) / 2;
  std::vector<Probe> probes = spread_probes(orbit, radius, (on_axis.high - on_axis.low) / 2);
  tbb::parallel_for(std::size_t{0}, probes.size(), [&](std::size_t index) {
    Probe probe = probes[index];
    for (std::size_t plane = 0; plane < pulls.size(); ++plane) {
      const double nearness = dot(pulls[plane], probe.direction);
      if (nearness <= probe.nearness) continue;
      probe.nearness = nearness;
      probe.plane = plane;
    }
    probes[index] = probe;
  });

  double excess = 1;
  for (const Probe* worst = &probes.front(); excess > kTolerance && std::ssize(faces_) < FieldOfView::kMostFaces;) {
    const std::size_t plane = worst->plane;
    faces_.push_back(bounds[plane]);
    excess = 0;
    for (Probe& probe : probes) {
      probe.chosen_nearness = std::max(probe.chosen_nearness, dot(pulls[plane], probe.direction));
      if (probe.excess() <= excess) continue;
      excess = probe.excess();
      worst = &probe;
    }
  }
  // A body that is round every way, as behind a round collimator, runs out of faces. They move in to make up for it.
  if (excess > kTolerance) {
    for (HalfSpace& face : faces_) face.offset -= (excess - kTolerance) * face.depth_of(center_);
  }

  constexpr double kBetweenProbes = 1.02;
  for (const Probe& probe : probes) {
    const double reach = kBetweenProbes * norm(probe.direction - dot(probe.direction, orbit.axis) * orbit.axis);
    outer_radius_mm_ = std::max(outer_radius_mm_, std::min(reach / probe.nearness, orbit.radius));
  }
}

bool ConvexBody::contains(Vec3 point) const {
  return !empty() && std::ranges::all_of(faces_, [&](const HalfSpace& face) { return face.depth_of(point) >= 0; });
}

double ConvexBody::width_mm() const { return empty() ? 0 : std::ranges::min(widths_of(faces_, orbit_, center_, 180)); }

FieldOfView ConvexBody::in_voxels(const Grid& grid) const {
  constexpr double kLeastLean = 1e-6;
  FieldOfView field;
  if (empty()) field.faces[field.face_count++] = {0, 0, -1, -2 * FieldOfView::kFarSlice};
  for (const HalfSpace& face : faces_) {
    const double x = dot(face.normal, grid.step[0]), y = dot(face.normal, grid.step[1]);
    const double z = dot(face.normal, grid.step[2]), size = std::max(std::abs(z), kLeastLean * std::hypot(x, y));
    field.faces[field.face_count++] = {static_cast<float>(x / size), static_cast<float>(y / size),
                                       z < -size / 2 ? -1.0F : 1.0F,
                                       static_cast<float>(face.depth_of(grid.origin) / size)};
  }
  find_inner_slices(field, grid);
  return field;
}

}  // namespace conestream
