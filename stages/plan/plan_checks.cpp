#include "stages/plan/plan_checks.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream {
namespace {

void check_overlap(const ScanPlan& plan) {
  constexpr int kLeastOverlap = 4;
  const Fan& fan = plan.beam().fan;
  const int columns = VirtualDetector(plan.panel(0, plan.coverage().angle(0)), plan.orbit()).columns();
  if (fan.short_side_deg() >= kLeastOverlap * std::abs(fan.high_deg - fan.low_deg) / columns) return;
  throw InputError(
      "the rotation axis must project at least {} pixels inside the detector's edge, in every row and view: "
      "check the detector's offset and roll",
      kLeastOverlap);
}

void check_arc(const ScanPlan& plan) {
  if (plan.field().lines().surround_axis()) return;
  const Fan& fan = plan.beam().fan;
  const double arc = plan.arc_deg();
  if (arc < 180) {
    throw InputError("the arc is {:.1f} degrees, but at least 180 are needed, and {:.1f} for the whole panel{}", arc,
                     fan.needed_arc_deg(), arc < 7 ? "; angles are in degrees, not radians" : "");
  }
  // In each sweep, the widest hole is just the one between the arc's ends.
  std::vector<Coverage::Hole> holes = plan.coverage().holes();
  std::ranges::sort(holes, std::greater{}, &Coverage::Hole::width);
  const Coverage::Hole& hole = holes[std::min<std::size_t>(fan.sweeps, holes.size() - 1)];
  throw InputError(
      "the arc is {:.1f} degrees, but it has a gap of {:.1f} degrees after {:.1f} that no opposite view fills; "
      "180 unbroken degrees are needed, and {:.1f} for the whole panel",
      arc, hole.width, hole.start, fan.needed_arc_deg());
}

void check_volume(const ScanPlan& plan) {
  const Grid& grid = plan.grid();
  const ConvexBody& field = plan.field().body();
  // The voxel nearest to the field's middle is inside if any is, near enough.
  const Vec3 middle = grid.index_of(field.center());
  const auto nearest = [&](int axis) { return std::clamp(middle[axis], 0.0, grid.size[axis] - 1.0); };
  if (field.contains(grid.position(nearest(0), nearest(1), nearest(2)))) return;
  const Orbit& orbit = plan.orbit();
  throw InputError(
      "the volume lies outside the field of view, which has a radius of {:.1f} mm and reaches from z = {:.1f} to "
      "{:.1f} mm: check volume.center_mm",
      field.width_mm() / 2, orbit.center.z + orbit.radius * plan.beam().bottom_slope,
      orbit.center.z + orbit.radius * plan.beam().top_slope);
}

}  // namespace

void check_plan(const ScanPlan& plan) {
  check_overlap(plan);
  check_arc(plan);
  check_volume(plan);
}

}  // namespace conestream
