#include "calib/beam/beam_fit.hpp"

#include <array>
#include <map>
#include <utility>

#include "calib/nonlinear_fit.hpp"
#include "config/limits.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

// The beam's unknowns come first, and then those of each scan.
enum BeamUnknown : std::size_t { log_kv, log_aluminium, grid_share, beam_unknowns };
enum ScanUnknown : std::size_t { center_x, center_y, radius, wall, log_dose, scan_unknowns };

std::size_t place_of(std::size_t scan, ScanUnknown unknown) { return beam_unknowns + scan * scan_unknowns + unknown; }

constexpr double kHeld = 1e-5;  // The doubt about a value that is not to move.
constexpr int kRings = 24;

/// Neighbouring rays share the faults of the model, so a scan counts as this many measurements, however many rays it
/// has.
constexpr double kIndependentRays = 12;
/// How far a line integral may be off through the faults of the panel and the tube's model, and through those of the
/// scatter's shape for each share of its signal that is scatter.
constexpr double kLeastDoubt = 0.002, kScatterDoubt = 0.01;

/// The share of the signal that passes water, from a table.
class WaterTransmission {
 public:
  WaterTransmission(const Spectrum& spectrum, double most_mm) : step_mm_(most_mm / (kSteps - 1)) {
    std::array<double, kSteps> passed{};
    const auto mm_at = [this](int step) { return std::max<double>(step, 1e-3) * step_mm_; };
    for (std::size_t line = 0; const double share : spectrum.signal_shares()) {
      const double per_mm = Material::water().per_mm(spectrum.lines()[line++].kev);
      for (int step = 0; step < kSteps; ++step) passed[step] += share * std::exp(-per_mm * mm_at(step));
    }
    for (int step = 0; step < kSteps; ++step) per_mm_[step] = -std::log(std::max(passed[step], 1e-300)) / mm_at(step);
  }

  double operator()(double mm) const {
    const int step = std::clamp(static_cast<int>(mm / step_mm_), 0, kSteps - 2);
    return std::exp(-mm * (per_mm_[step] + (mm / step_mm_ - step) * (per_mm_[step + 1] - per_mm_[step])));
  }

 private:
  static constexpr int kSteps = 64;

  double step_mm_;
  std::array<double, kSteps> per_mm_{};
};

}  // namespace

BeamFit::BeamFit(const std::vector<CylinderScan>& scans, const std::vector<std::optional<double>>& diameters_mm,
                 double kv, std::optional<Layer> scintillator, std::optional<double> scatter)
    : scans_(scans),
      scintillator_(std::move(scintillator)),
      scatter_(scans.size()),
      beliefs_{{std::log(kv), 0.1}, {std::log(5), 3}, scatter ? Uncertain{*scatter, kHeld} : Uncertain{0.4, 3}} {
  for (std::size_t scan = 0; scan < scans.size(); ++scan) {
    const Cylinder& rough = scans[scan].rough();
    const double size = rough.radius_mm;
    const std::optional<double> stated_mm = diameters_mm[scan];
    // Where air is in sight, each frame's dose was taken from it, and scatter in that air makes the dose a little
    // wrong. The same air lets this fit find the dose again, so it is left freer there.
    beliefs_.insert(beliefs_.end(), {{rough.center.x, size},
                                     {rough.center.y, size},
                                     stated_mm ? Uncertain{*stated_mm / 2, *stated_mm / 2000} : Uncertain{size, size},
                                     {0, (scans[scan].shows_edge() ? 0.1 : 0.03) * size},
                                     {0, scans[scan].shows_edge() ? 0.1 : 0.005}});
  }
  for (const Uncertain& belief : beliefs_) unknowns_.push_back(belief.value);
}

Spectrum BeamFit::spectrum_in(const Unknowns& unknowns) const {
  const double kv = std::clamp(std::exp(unknowns[log_kv]), 0.8 * limits::kKv.least, 1.2 * limits::kKv.most);
  const double aluminium_mm = std::min(std::exp(unknowns[log_aluminium]), 0.004 * kv * kv);  // Some photons must pass.
  return Spectrum({.kv = {kv}, .filtration = {{"Al", aluminium_mm}}, .scintillator = scintillator_});
}

Cylinder BeamFit::cylinder_in(const Unknowns& unknowns, std::size_t scan) {
  const auto at = [&](ScanUnknown unknown) { return unknowns[place_of(scan, unknown)]; };
  return {{at(center_x), at(center_y), 0}, std::max(at(radius), 1e-3), at(wall)};
}

std::vector<std::vector<double>> BeamFit::misses(const Unknowns& unknowns) const {
  const Spectrum spectrum = spectrum_in(unknowns);
  std::vector<std::vector<double>> all(scans_.size());
  for (std::size_t scan = 0; scan < scans_.size(); ++scan) {
    const Cylinder cylinder = cylinder_in(unknowns, scan);
    const WaterTransmission transmission(spectrum, 2 * cylinder.radius_mm);
    for (std::size_t index = 0; const PlaneRay& ray : scans_[scan].rays()) {
      const double primary = transmission(cylinder.water_mm(ray.distance_from(cylinder.center)));
      const double signal = std::max({primary + unknowns[grid_share] * scatter_[scan][index++], primary / 10, 1e-30});
      all[scan].push_back(ray.integral + std::log(signal) + unknowns[place_of(scan, log_dose)]);
    }
  }
  return all;
}

// Near the edge, the widths of the pixel and of the focal spot blur the shadow, which the model leaves out.
bool BeamFit::is_near_edge(const PlaneRay& ray, std::size_t scan) const {
  const Cylinder found = cylinder(scan);
  return std::abs(std::abs(ray.distance_from(found.center)) - found.radius_mm) < 2 * scans_[scan].ray_spacing_mm();
}

std::vector<double> BeamFit::weights(std::size_t scan, const std::vector<double>& missed) const {
  const std::vector<PlaneRay>& rays = scans_[scan].rays();
  std::vector<double> sizes;
  for (std::size_t index = 0; index < rays.size(); ++index) {
    if (rays[index].integral > 0.05 && !is_near_edge(rays[index], scan)) sizes.push_back(std::abs(missed[index]));
  }
  const double usual = std::max(1.5 * median(sizes), kLeastDoubt);
  const double misfit = root_mean_square(profile(scan).misses);
  std::vector<double> found(rays.size());
  for (std::size_t index = 0; index < rays.size(); ++index) {
    if (is_near_edge(rays[index], scan)) continue;
    const double scattered =
        std::min(unknowns_[grid_share] * scatter_[scan][index] * std::exp(rays[index].integral), 1.0);
    found[index] =
        std::sqrt(cauchy_weight(missed[index] / usual) * kIndependentRays / static_cast<double>(rays.size())) /
        std::hypot(misfit, kLeastDoubt, kScatterDoubt * scattered);
  }
  return found;
}

void BeamFit::solve() {
  constexpr int kRounds = 3;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<std::vector<double>> weighing = misses(unknowns_);
    for (std::size_t scan = 0; scan < scans_.size(); ++scan) weighing[scan] = weights(scan, weighing[scan]);
    const Residuals residuals = [&](const Unknowns& unknowns) {
      std::vector<double> all(unknowns.size());
      for (std::size_t at = 0; at < unknowns.size(); ++at)
        all[at] = (unknowns[at] - beliefs_[at].value) / beliefs_[at].error;
      for (std::size_t scan = 0; const std::vector<double>& missed : misses(unknowns)) {
        std::ranges::transform(missed, weighing[scan++], std::back_inserter(all), std::multiplies());
      }
      return all;
    };
    unknowns_ = fit_nonlinear(residuals, unknowns_);
    if (round == kRounds - 1) errors_ = standard_errors(residuals, unknowns_);
  }
}

void BeamFit::improve(ScatterEstimator& estimator, ScatterEstimator::Effort effort) {
  const Spectrum spectrum = spectrum_in(unknowns_);
  for (std::size_t scan = 0; scan < scans_.size(); ++scan)
    scatter_[scan] = scans_[scan].scatter(cylinder(scan), spectrum, estimator, effort);
  solve();
  for (std::size_t scan = 0; scan < scans_.size(); ++scan) {
    if (scans_[scan].shows_edge()) try_thick_wall(scan);
  }
}

// A thin wall looks just like a little more water, so the fit does not find its way from there to a thick one. That is
// kept only if it explains much, since it could also make up for some of the scatter.
void BeamFit::try_thick_wall(std::size_t scan) {
  const Unknowns unknowns = unknowns_, errors = errors_;
  const double misfit = root_mean_square(profile(scan).misses);
  Cylinder walled = cylinder(scan);
  walled.wall_mm = 0.08 * walled.radius_mm;
  unknowns_[place_of(scan, radius)] -= (walled.water_mm(0) - cylinder(scan).water_mm(0)) / 2;
  unknowns_[place_of(scan, wall)] = walled.wall_mm;
  solve();
  if (root_mean_square(profile(scan).misses) < 0.7 * misfit) return;
  unknowns_ = unknowns;
  errors_ = errors;
}

void BeamFit::hold_kv(double kv) {
  beliefs_[log_kv] = {std::log(kv), kHeld};
  solve();
}

void BeamFit::hold_scatter(double share) {
  beliefs_[grid_share] = {share, kHeld};
  solve();
}

Uncertain BeamFit::kv() const { return {std::exp(unknowns_[log_kv]), std::exp(unknowns_[log_kv]) * errors_[log_kv]}; }

Uncertain BeamFit::aluminium_mm() const {
  return {std::exp(unknowns_[log_aluminium]), std::exp(unknowns_[log_aluminium]) * errors_[log_aluminium]};
}

Uncertain BeamFit::scatter() const {
  constexpr double kLevelDoubt = 0.04;  // Mostly since a cylinder's ends may be out of sight.
  return {unknowns_[grid_share], std::hypot(errors_[grid_share], kLevelDoubt * unknowns_[grid_share])};
}

CylinderProfile BeamFit::profile(std::size_t scan) const {
  const std::vector<PlaneRay>& rays = scans_[scan].rays();
  const std::vector<double> missed = misses(unknowns_)[scan];
  const Cylinder found = cylinder(scan);
  struct Ring {
    std::vector<double> misses;
    double distance = 0, modelled = 0, scatter = 0;
  };
  std::map<int, Ring> rings;
  std::map<std::pair<int, int>, std::vector<double>> patches;
  for (std::size_t index = 0; index < rays.size(); ++index) {
    const double distance = rays[index].distance_from(found.center), place = distance / found.radius_mm;
    if (is_near_edge(rays[index], scan)) continue;
    Ring& ring = rings[static_cast<int>(std::abs(place) * kRings)];
    ring.misses.push_back(missed[index]);
    ring.distance += std::abs(distance);
    ring.modelled += rays[index].integral - missed[index];
    ring.scatter += unknowns_[grid_share] * scatter_[scan][index];
    patches[{rays[index].sector, static_cast<int>(std::floor(4 * place))}].push_back(missed[index]);
  }
  CylinderProfile profile;
  for (const auto& [number, ring] : rings) {
    const auto count = static_cast<double>(ring.misses.size());
    profile.distances_mm.push_back(ring.distance / count);
    profile.misses.push_back(median(ring.misses));
    profile.integrals.push_back(ring.modelled / count + profile.misses.back());
    if (profile.misses.size() == 1) profile.scatter_share = ring.scatter / count * std::exp(profile.integrals[0]);
  }
  const double tolerance = 0.01 + 0.004 * profile.integrals.at(0);
  const auto is_right = [&](const auto& patch) { return std::abs(median(patch.second)) < tolerance; };
  profile.explained_share =
      static_cast<double>(std::ranges::count_if(patches, is_right)) / static_cast<double>(patches.size());
  return profile;
}

}  // namespace conestream
