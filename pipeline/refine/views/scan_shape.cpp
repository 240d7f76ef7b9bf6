#include "pipeline/refine/views/scan_shape.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "core/support/statistics.hpp"
#include "stages/review/collimated_field.hpp"

namespace conestream {
namespace {

bool has_shade(const OpenField& open, int rows) {
  return open.edge_count > 0 || open.rows.first > 0 || open.rows.last < rows - 1;
}

/// A steel rod can pass for a blade in a few views. Those must not cut the field.
std::vector<MeasuredView> views_that_shape_field(const MeasuredScan& scan, const ScanPlan& plan, bool is_collimated) {
  constexpr std::size_t kMostViews = 180;
  std::vector<std::size_t> chosen(scan.frames.size());
  for (std::size_t index = 0; index < chosen.size(); ++index) chosen[index] = index;
  chosen = thinned(chosen, kMostViews);
  chosen.insert(chosen.end(), {0, scan.frames.size() - 1});
  std::vector<MeasuredView> views;
  for (const std::size_t index : chosen) {
    const MeasuredFrame& frame = scan.frames[index];
    views.push_back(is_collimated
                        ? collimated_view(plan, frame.view, frame.source_angle_deg, frame.correction.open_field)
                        : plan.measured_view(frame.view, frame.source_angle_deg));
  }
  return views;
}

}  // namespace

ScanShape::ScanShape(const MeasuredScan& scan, const ScanPlan& plan)
    : orbit(plan.orbit()),
      columns(plan.layout().binned_columns),
      rows(plan.layout().binned_rows),
      is_half_fan(plan.beam().fan.is_half),
      is_irregular(std::ranges::count(scan.findings.all(), "approximate_orbit", &Finding::code) > 0),
      field({}, orbit) {
  std::vector<int> views;
  std::vector<double> angles;
  std::size_t shaded = 0;
  for (const MeasuredFrame& frame : scan.frames) {
    views.push_back(frame.view);
    angles.push_back(frame.source_angle_deg);
    poses.push_back(plan.panel(frame.view, frame.source_angle_deg).pose);
    open_fields.push_back(frame.correction.open_field);
    shaded += has_shade(frame.correction.open_field, rows) ? 1 : 0;
  }
  is_collimated = shaded > 0;
  const Pose& first = poses.front();
  is_transposed = Panel{first, columns, rows}.is_transposed(orbit.axes_at(first.source));
  const Vec3 normal = normalized(cross(first.column_step, first.row_step));
  const double reduction =
      std::abs(dot(orbit.center - first.source, normal) / dot(first.center - first.source, normal));
  column_mm = reduction * norm(first.column_step);
  row_mm = reduction * norm(first.row_step);

  const Coverage coverage = plan.coverage_of(views, std::move(angles));
  for (int view = 0; view < coverage.views(); ++view) widest_step_deg = std::max(widest_step_deg, coverage.share(view));
  const std::vector<MeasuredView> shaping = views_that_shape_field(scan, plan, 10 * shaded > poses.size());
  const MeasuredField measured(orbit, plan.beam().fan, coverage, shaping);
  lacks_directions = measured.is_cut_by_chord();
  field = lacks_directions ? measured.without_chords(shaping).body() : measured.body();
  field_width_mm = field.width_mm();
}

Stretch ScanShape::heights_within(double radius_mm) const {
  Stretch heights{field.center().z, field.center().z};
  for (const Pose& pose : poses) {
    for (int corner = 0; corner < 4; ++corner) {
      const Vec3 pixel =
          pose.pixel(corner % 2 == 0 ? -0.5 : columns - 0.5, corner < 2 ? -0.5 : rows - 0.5, columns, rows);
      const Vec3 ray = normalized(pixel - pose.source);
      const double to_axis = dot(field.center() - pose.source, ray);
      for (const double along : {to_axis - radius_mm, to_axis + radius_mm}) {
        const double height = (pose.source + along * ray).z;
        heights = {std::min(heights.low, height), std::max(heights.high, height)};
      }
    }
  }
  return heights;
}

std::vector<Span> ScanShape::slices_in_field(const Grid& grid) const {
  const FieldOfView in_voxels = field.in_voxels(grid);
  std::vector<Span> slices(static_cast<std::size_t>(grid.size[0]) * grid.size[1]);
  tbb::parallel_for(0, grid.size[1], [&](int j) {
    for (int i = 0; i < grid.size[0]; ++i)
      slices[grid.offset(i, j, 0)] = in_voxels.slices_at(i, j, {0, grid.size[2] - 1});
  });
  return slices;
}

}  // namespace conestream
