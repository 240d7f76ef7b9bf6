#include "stages/plan/gap_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

using Pixel = std::array<int, 2>;

/// The tangents of the fan angles at which the next view would have measured a line that no view has.
std::vector<double> tangents_beside_chord(const ScanPlan& plan, const MeasuredField& field, double source_deg) {
  constexpr int kSamples = 64;
  const MeasuredLines& lines = field.lines();
  const double step = 1.5 * plan.coverage().widest_step() + MeasuredLines::kToleranceDeg;
  std::vector<double> tangents;
  if (!field.is_cut_by_chord()) return tangents;
  for (int sample = -kSamples; sample <= kSamples; ++sample) {
    const double fan_deg = plan.beam().fan.widest_deg * sample / kSamples;
    if (lines.has(source_deg, fan_deg) &&
        (!lines.has(source_deg - step, fan_deg) || !lines.has(source_deg + step, fan_deg))) {
      tangents.push_back(std::tan(radians(fan_deg)));
    }
  }
  return tangents;
}

/// The first pixels of blocks of 2 x 2 that border on unmeasured rays, at heights that span the volume.
std::vector<Pixel> blocks_beside_gaps(const ScanPlan& plan, const MeasuredField& field, const MeasuredView& view) {
  constexpr int kHeights = 64;
  constexpr double kInset = 1.5;  // Keeps a whole block out of the shade.
  const Orbit& orbit = plan.orbit();
  const Panel& panel = view.panel;
  const Vec3 source = panel.pose.source;
  const double source_deg = orbit.angle_deg_of(source);
  const std::vector<double> tangents = tangents_beside_chord(plan, field, source_deg);
  const bool watches_short_side = field.ends_at_short_side(source_deg, view.sweep);
  if (tangents.empty() && !watches_short_side) return {};

  const std::vector<HalfSpace> bounds = view.bounds(kInset);
  const Vec3 sideways = norm(orbit.from_axis(source)) * orbit.axes_at(source).tangent;
  const Grid& grid = plan.grid();
  const Stretch seen = stretch_within(bounds, orbit.center, orbit.axis);
  const double middle = orbit.height_of(grid.center()), reach = grid.size[2] * grid.voxel_mm().z / 2;
  const double low = std::clamp(middle - reach, seen.low, std::max(seen.low, seen.high));
  const double high = std::min(middle + reach, seen.high);
  std::vector<Pixel> blocks;
  for (int sample = 0; sample < kHeights; ++sample) {
    const Vec3 on_axis = orbit.center + std::lerp(low, high, (sample + 0.5) / kHeights) * orbit.axis;
    const Stretch row = stretch_within(bounds, on_axis, sideways);
    const auto add = [&](double tangent) {
      if (!(tangent >= row.low && tangent <= row.high)) return;
      const auto [x, y] = panel.pose.project(on_axis + tangent * sideways, panel.columns, panel.rows);
      blocks.push_back(
          {clamp_index(static_cast<int>(x), panel.columns - 1), clamp_index(static_cast<int>(y), panel.rows - 1)});
    };
    std::ranges::for_each(tangents, add);
    if (watches_short_side) add(plan.beam().fan.long_side_sign(view.sweep) > 0 ? row.low : row.high);
  }
  std::ranges::sort(blocks);
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  return blocks;
}

}  // namespace

bool shows_object_at_gap(const ScanPlan& plan, const MeasuredField& field, const MeasuredView& view,
                         const std::function<float(int, int)>& line_integral) {
  constexpr float kObject = 0.05F;  // 2.5 mm of water.
  constexpr float kDeviations = 6, kDeviationsPerMedian = 1.4826F;
  constexpr int kLeastBlocks = 2;  // One could be a stray pixel.
  std::vector<float> means, noises;
  for (const auto& [column, row] : blocks_beside_gaps(plan, field, view)) {
    const float one_diagonal = line_integral(column, row) + line_integral(column + 1, row + 1);
    const float other_diagonal = line_integral(column + 1, row) + line_integral(column, row + 1);
    means.push_back((one_diagonal + other_diagonal) / 4);
    // This is as noisy as the mean, but no slope or straight edge along the rows or columns shows in it.
    noises.push_back(std::abs(one_diagonal - other_diagonal) / 4);
  }
  const float most_air = kObject + kDeviations * kDeviationsPerMedian * median(std::move(noises));
  return std::ranges::count_if(means, [&](float mean) { return mean > most_air; }) >= kLeastBlocks;
}

Findings object_in_gap_finding(const ScanPlan& plan, const MeasuredField& field) {
  Findings findings;
  findings.add(
      Severity::degraded, "object_in_unmeasured_rays",
      fmt::format("the object reaches into rays that no view measured, which shades the volume. The arc gives a "
                  "field {:.0f} mm wide; the whole panel needs an arc of {:.1f} degrees",
                  field.body().width_mm(), plan.beam().fan.needed_arc_deg()));
  return findings;
}

}  // namespace conestream
