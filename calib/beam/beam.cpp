#include "calib/beam/beam.hpp"

#include "calib/water/wide_cylinder.hpp"
#include "config/limits.hpp"
#include "core/error.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr std::size_t kMostScans = 8;

/// To so many parts of 1. Further digits of a fit would only be noise.
double to_nearest(double value, double parts) { return std::round(value * parts) / parts; }

void check_within(std::optional<double> value, Range range, std::string_view name) {
  if (!value || (*value >= range.least && *value <= range.most)) return;
  throw InputError("{} must be from {} to {}, not {}", name, range.least, range.most, *value);
}

/// A requested voltage takes the place of the setup's. Frames that state their own must still agree with each other.
double kv_for(const BeamRequest& request, const std::vector<RecordedScan>& scans) {
  std::optional<double> common;
  for (int number = 0; const RecordedScan& scan : scans) {
    ++number;
    if (scan.frame_kv.empty() && (request.kv || scan.setup.beam.kv.empty())) continue;
    const double kv = to_nearest(steady_kv(scan, number), 10);
    if (!common) common = kv;
    if (std::abs(kv - *common) > 1) {
      throw InputError("scan {} was taken at {:g} kV, but an earlier one at {:g}", number, kv, *common);
    }
  }
  if (request.kv) common = request.kv;
  if (!common) throw InputError("the beam cannot be fitted without the tube's voltage: state it, as with --kv");
  check_within(common, limits::kKv, "the kV");
  return *common;
}

std::vector<CylinderScan> cylinder_scans(const std::vector<RecordedScan>& scans) {
  std::vector<CylinderScan> cylinders;
  for (const RecordedScan& scan : scans) {
    try {
      cylinders.emplace_back(scan);
    } catch (const InputError& error) {
      throw InputError("scan {}: {}", cylinders.size() + 1, error.what());
    }
  }
  return cylinders;
}

/// Scatter and a wider cylinder flatten a shadow alike, so a width that is out of sight must be stated.
std::vector<std::optional<double>> diameters_for(const std::vector<CylinderScan>& scans,
                                                 const std::vector<double>& stated_mm) {
  const auto wide = std::ranges::count(scans, false, &CylinderScan::shows_edge);
  if (wide > 0 && wide != std::ssize(stated_mm)) {
    throw InputError(
        "{} of the cylinders show no air beside them, and {} diameters are stated. State the outer diameter of each of "
        "those, in their order, as with --diameter",
        wide, stated_mm.size());
  }
  std::vector<std::optional<double>> diameters;
  diameters.reserve(scans.size());
  for (std::size_t next = 0; const CylinderScan& scan : scans) {
    diameters.push_back(scan.shows_edge() ? std::nullopt : std::optional(stated_mm[next++]));
    check_within(diameters.back(), {std::round(scan.rough().radius_mm), std::round(4 * scan.rough().radius_mm)},
                 "for that shadow, the diameter in mm");
  }
  return diameters;
}

void check_is_explained(const BeamFit& fit, std::size_t scans) {
  constexpr double kLeastExplained = 0.7;
  for (std::size_t scan = 0; scan < scans; ++scan) {
    const double explained = fit.profile(scan).explained_share;
    if (explained >= kLeastExplained) continue;
    throw InputError(
        "scan {}: a round cylinder of water explains only {:.0f}% of its shadow, and the limit is {:.0f}%. It must "
        "hold water alone and hang clear of the table, with no bow-tie filter. Check a stated diameter, and calibrate "
        "the detector and the geometry first",
        scan + 1, 100 * explained, 100 * kLeastExplained);
  }
}

void check_is_plausible(const BeamFit& fit, double stated_kv) {
  constexpr double kMostKvError = 0.2, kLeastAluminiumMm = 0.2, kMostAluminiumMmPerKv = 0.4;
  const double kv = fit.kv().value, aluminium_mm = fit.aluminium_mm().value;
  if (std::abs(kv / stated_kv - 1) > kMostKvError || aluminium_mm < kLeastAluminiumMm ||
      aluminium_mm > kMostAluminiumMmPerKv * kv) {
    throw InputError("the scans are not of water at {:g} kV: the nearest beam has {:.0f} kV and {:.2g} mm of aluminium",
                     stated_kv, kv, aluminium_mm);
  }
  const auto [share, error] = fit.scatter();
  if (!(error < std::max(0.05, 0.15 * share))) {
    throw InputError(
        "these scans do not tell the grid's share from the beam's hardening: it is {:.2f} give or take {:.2f}. Add a "
        "scan of a wider cylinder, or state the share, as with --scatter. It is 1 if there is no grid",
        share, error);
  }
  if (share > 1.3 || share < -0.1) {
    throw InputError(
        "the scans show {:.2f} times the scatter of no grid. Check the kV, a stated diameter, and the darks", share);
  }
}

/// The curve takes each line integral to its length of water, scatter and all, as that of calibrate_water() does.
WaterCalibration quick_curve(const BeamCalibration::Scanned& scanned) {
  constexpr double kThinnest = 0.3;
  const auto& [cylinder, profile] = scanned;
  const double radius_mm = cylinder.water_mm(0) / 2;
  ChordProfile chords{.off_center_mm = norm(cylinder.center),
                      .unevenness = root_mean_square(profile.misses) / profile.integrals.front()};
  for (std::size_t ring = 0; ring < profile.integrals.size(); ++ring) {
    const double half_mm = std::min(cylinder.water_mm(profile.distances_mm[ring]) / 2, radius_mm);
    if (half_mm < kThinnest * radius_mm) break;
    chords.distances_mm.push_back(std::sqrt(radius_mm * radius_mm - half_mm * half_mm));
    chords.integrals.push_back(profile.integrals[ring]);
  }
  WaterCalibration water = calibrate_on_chords(chords, radius_mm);
  water.diameter_mm = 2 * cylinder.radius_mm;
  return water;
}

}  // namespace

bool BeamRequest::is_for_beam(const Setup& setup, std::size_t scans) const {
  if (kv || !setup.beam.kv.empty()) return true;
  if (scans == 1 && !scatter && diameters_mm.size() <= 1) return false;
  throw InputError("several cylinders and the grid's share need the tube's voltage: state it, as with --kv");
}

void BeamCalibration::apply_to(Setup& setup) const {
  water.apply_to(setup);
  setup.beam = beam;
}

BeamCalibration calibrate_beam(const std::vector<RecordedScan>& scans, const BeamRequest& request,
                               BackendKind backend) {
  using Effort = ScatterEstimator::Effort;
  if (scans.empty() || scans.size() > kMostScans)
    throw InputError("give 1 to {} scans, not {}", kMostScans, scans.size());
  const double stated_kv = kv_for(request, scans);
  check_within(request.scatter, limits::kScatterShare, "the grid's share");
  const std::vector<CylinderScan> cylinders = cylinder_scans(scans);
  const Setup& setup = scans.front().setup;
  BeamFit fit(cylinders, diameters_for(cylinders, request.diameters_mm), stated_kv, setup.beam.scintillator,
              request.scatter);
  ScatterEstimator estimator(backend, setup.gpu.devices.front());
  fit.improve(estimator, Effort::rough);
  check_is_explained(fit, scans.size());
  fit.improve(estimator, Effort::rough);
  fit.improve(estimator, Effort::fine);
  check_is_explained(fit, scans.size());
  check_is_plausible(fit, stated_kv);

  const Uncertain kv = fit.kv();
  BeamCalibration found{.stated_kv = stated_kv,
                        .is_kv_fitted = std::abs(kv.value - stated_kv) > std::max(kv.error, 1.0),
                        .is_scatter_fitted = !request.scatter,
                        .kv_error = kv.error,
                        .aluminium_error_mm = fit.aluminium_mm().error,
                        .scatter_error = fit.scatter().error};
  found.kv = found.is_kv_fitted ? std::clamp(std::round(kv.value), limits::kKv.least, limits::kKv.most) : stated_kv;
  fit.hold_kv(found.kv);
  const double share = request.scatter.value_or(to_nearest(std::clamp(fit.scatter().value, 0.0, 1.0), 1000));
  fit.hold_scatter(share);
  found.beam = {.kv = setup.beam.kv.size() > 1 ? setup.beam.kv : std::vector{found.kv},
                .filtration = {{"Al", to_nearest(fit.aluminium_mm().value, 100)}},
                .scintillator = setup.beam.scintillator,
                .scatter = share};
  for (std::size_t scan = 0; scan < scans.size(); ++scan)
    found.scans.push_back({fit.cylinder(scan), fit.profile(scan)});
  found.water =
      quick_curve(std::ranges::max(found.scans, {}, [](const auto& scanned) { return scanned.cylinder.radius_mm; }));
  return found;
}

}  // namespace conestream
