#include <algorithm>

#include "calib/report/reports.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr double kGoodResidual = 0.3;  // Pixels.

template <class Item, class Member>
std::vector<double> each(const std::vector<Item>& items, Member member) {
  std::vector<double> values(items.size());
  std::ranges::transform(items, values.begin(), [&](const Item& item) { return std::invoke(member, item); });
  return values;
}

/// A view with a ring around each bead that was measured in it.
Image<Rgb> marked_view(const RecordedScan& scan, int view, const ViewFit& fit, const std::vector<Bead>& beads) {
  constexpr int kPictureSide = 640, kRingPoints = 200;
  const Projections projections(scan, binning_for(scan.setup.detector, kPictureSide));
  const Image<float> integrals = projections.at(view);
  Image<Rgb> picture = GreyScale::of(integrals)(integrals);
  const std::vector<Shadow> shadows = shadows_of(beads, projections.panel(fit.panel.pose));
  for (const Sighting& sighting : fit.sightings) {
    const auto [center, radius] = shadows[sighting.bead];
    for (int point = 0; point < kRingPoints; ++point) {
      const double angle = radians(360.0 * point / kRingPoints);
      const int column = static_cast<int>(std::lround(center.column + (radius.column + 3) * std::cos(angle)));
      const int row = static_cast<int>(std::lround(center.row + (radius.row + 3) * std::sin(angle)));
      if (column >= 0 && row >= 0 && column < picture.columns && row < picture.rows)
        picture.at(column, row) = {255, 160, 0};
    }
  }
  return picture;
}

void describe_views(Report& report, const BeadCalibration& fit, std::size_t bead_count) {
  const std::vector<double> residuals = each(fit.views, &ViewFit::residual);
  const std::vector<double> counts = each(fit.views, [](const ViewFit& view) { return view.sightings.size(); });
  const auto worst = std::ranges::max_element(residuals);
  report.fact("Residual", "{:.3f} pixels rms; the worst view is {} with {:.3f}", fit.residual,
              worst - residuals.begin(), *worst);
  report.fact("Beads a view", "{} of {} as a rule, {} at least", median(counts), bead_count, std::ranges::min(counts));
  if (fit.residual > kGoodResidual)
    report.warn("the residual is over {} pixels: check the phantom's table and the flat", kGoodResidual);
  std::vector<std::vector<std::string>> rows{{"View", "Angle", "Beads", "Residual (pixels)"}};
  for (std::size_t view = 0; view < fit.views.size(); ++view) {
    const bool fitted = fit.views[view].fitted;
    rows.push_back({std::to_string(view), fmt::format("{:.2f}", fit.geometry.angles_deg[view]),
                    fmt::format("{}", counts[view]), fitted ? fmt::format("{:.3f}", residuals[view]) : "interpolated"});
    if (!fitted) report.warn("view {} shows too few beads, so its pose is interpolated", view);
  }
  report.table("Each view", rows);
  report.plot("Residual of each view", {"view", "pixels rms", {}, {{"", residuals}}});
  report.plot("Beads measured in each view", {"view", "beads", {}, {{"", counts}}});
}

/// A bead that is not where the table says shows here, though the robust fit shrugs it off.
void describe_beads(Report& report, const BeadCalibration& fit, std::size_t bead_count) {
  std::vector<std::vector<double>> misses(bead_count);
  for (const ViewFit& view : fit.views) {
    for (const Sighting& sighting : view.sightings) misses[sighting.bead].push_back(sighting.miss(view.panel));
  }
  const std::vector<double> residuals = each(misses, root_mean_square);
  std::vector<std::vector<std::string>> rows{{"Bead", "Views", "Residual (pixels)"}};
  for (std::size_t bead = 0; bead < bead_count; ++bead) {
    rows.push_back(
        {std::to_string(bead + 1), std::to_string(misses[bead].size()), fmt::format("{:.3f}", residuals[bead])});
    if (misses[bead].size() < fit.views.size() / 10 ||
        residuals[bead] > std::max(kGoodResidual, 3 * median(residuals))) {
      report.warn("bead {} was measured in {} views, {:.2f} pixels rms from its place: check its row of the table",
                  bead + 1, misses[bead].size(), residuals[bead]);
    }
  }
  report.table("Each bead", rows);
}

/// A range that measuring alone could give would read as sway that is not there.
std::string size_of_sway(const Curve& curve, double noise) {
  constexpr double kLeastSignal = 2;
  if (root_mean_square(curve.y) < kLeastSignal * noise)
    return fmt::format("{} not above noise of {:.2g}", curve.name, noise);
  const auto [least, most] = std::ranges::minmax(curve.y);
  return fmt::format("{} {:.2f} to {:.2f}", curve.name, least, most);
}

void describe_sway(Report& report, const BeadCalibration& fit) {
  using Quantities = std::vector<std::pair<const char*, double Sway::*>>;
  const auto add = [&](const std::string& name, const std::string& unit, const Quantities& quantities) {
    std::vector<Curve> curves;
    std::string sizes;
    for (const auto& [label, quantity] : quantities) {
      curves.push_back({label, each(fit.sway, quantity)});
      sizes += (sizes.empty() ? "" : ", ") + size_of_sway(curves.back(), fit.sway_noise.*quantity);
    }
    report.fact(name, "{} {}", sizes, unit);
    report.plot(name + " about the best circle, noise included", {"view", unit, {}, curves});
  };
  add("Source sway", "mm", {{"inward", &Sway::source_inward_mm}, {"up", &Sway::source_up_mm}});
  add("Detector sway", "mm",
      {{"along u", &Sway::detector_u_mm}, {"along v", &Sway::detector_v_mm}, {"outward", &Sway::detector_away_mm}});
  add("Angular sway", "degrees", {{"roll", &Sway::roll_deg}, {"gantry", &Sway::angle_deg}});
}

}  // namespace

Report report_on(const BeadCalibration& fit, const RecordedScan& scan, const std::vector<Bead>& beads,
                 PoseFrame frame) {
  Report report("Geometry calibration from beads");
  describe_views(report, fit, beads.size());
  describe_beads(report, fit, beads.size());
  const auto [to_axis, to_detector, offset, roll] = fit.circle;
  report.fact("Best circle",
              "source to axis {:.2f} mm, to detector {:.2f} mm, offset [{:.3f}, {:.3f}] mm, roll {:.3f} degrees",
              to_axis, to_detector, offset[0], offset[1], roll);
  describe_sway(report, fit);
  const Vec3 origin = fit.phantom_origin;
  report.fact("Phantom",
              "at ({:.2f}, {:.2f}, {:.2f}) mm from the orbit's centre, tilted {:.2f} and twisted {:.2f} degrees",
              origin.x, origin.y, origin.z, fit.phantom_tilt_deg, fit.phantom_twist_deg);
  report.fact("Frame of the poses", "{}",
              frame == PoseFrame::orbit ? "the orbit's" : "the phantom's (--recenter gives the orbit's)");
  const int view = static_cast<int>(std::ranges::find_if(fit.views, &ViewFit::fitted) - fit.views.begin());
  report.picture(fmt::format("Beads measured in view {}", view), marked_view(scan, view, fit.views[view], beads));
  return report;
}

}  // namespace conestream
