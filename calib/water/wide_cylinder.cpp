#include "calib/water/wide_cylinder.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "calib/linear_fit.hpp"
#include "core/error.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kMostChordTerms = 3;

/// A polynomial from line integrals to millimetres of water.
struct ChordFit {
  std::vector<double> polynomial;
  std::vector<double> errors_hu;  ///< Of each bin: what it gives over the chord.

  double roughness() const { return root_mean_square(errors_hu); }
};

ChordFit fit_chords(const ChordProfile& profile, double radius_mm, int terms) {
  const auto chord = [&](std::size_t bin) {
    return 2 * std::sqrt(std::pow(radius_mm, 2) - std::pow(profile.distances_mm[bin], 2));
  };
  LinearFit fit(terms);
  std::array<double, kMostChordTerms> powers{};
  for (std::size_t bin = 0; bin < profile.integrals.size(); ++bin) {
    for (int term = 0; term < terms; ++term) powers[term] = std::pow(profile.integrals[bin], term + 1) / chord(bin);
    fit.add(powers, 1);
  }
  ChordFit found{fit.solve()};
  for (std::size_t bin = 0; bin < profile.integrals.size(); ++bin) {
    found.errors_hu.push_back(1000 * (hardened(found.polynomial, profile.integrals[bin]) / chord(bin) - 1));
  }
  return found;
}

/// Each further term must earn its place, or it would only fit noise.
ChordFit best_fit(const ChordProfile& profile, double radius_mm) {
  ChordFit best = fit_chords(profile, radius_mm, 1);
  for (int terms = 2; terms <= kMostChordTerms; ++terms) {
    const ChordFit fit = fit_chords(profile, radius_mm, terms);
    const bool rises = fit.polynomial[0] > 0 && hardened(fit.polynomial, profile.integrals.back() / 2) > 0;
    if (rises && fit.roughness() < 0.8 * best.roughness()) best = fit;
  }
  return best;
}

/// Only at the right radius does a smooth curve through zero turn every integral into its chord.
double inferred_radius(const ChordProfile& profile) {
  constexpr int kSteps = 2000;
  constexpr double kMostDoubt = 0.01, kTwoDeviations = 4;
  const double least = profile.distances_mm.back();
  std::vector<double> radii, costs;
  for (int step = 1; step <= kSteps; ++step) {
    const double radius = radii.emplace_back(least * (1 + 2.0 * step / kSteps));
    // A wider cylinder has a flatter profile, which any curve fits better. The factor takes that advantage away.
    costs.push_back(std::pow(fit_chords(profile, radius, kMostChordTerms).roughness() * radius * radius, 2));
  }
  const auto best = std::ranges::min_element(costs) - costs.begin();
  const double limit = costs[best] * (1 + kTwoDeviations / static_cast<double>(profile.integrals.size()));
  for (int step = 0; step < kSteps; ++step) {
    if (costs[step] > limit || (std::abs(radii[step] / radii[best] - 1) < kMostDoubt && step < kSteps - 1)) continue;
    throw InputError(
        "the cylinder is so much wider than the field of view that its shadow does not tell its width: "
        "state its diameter, as with --diameter");
  }
  return radii[best];
}

WaterPicture picture_of(const ChordFit& fit) {
  return {{}, fit.errors_hu, fit.errors_hu.back() - fit.errors_hu.front()};
}

}  // namespace

WaterCalibration calibrate_on_wide_cylinder(const RecordedScan& scan, std::optional<double> diameter_mm) {
  const ChordProfile profile = chord_profile(scan);
  // The width that this shadow would mean if the beam did not harden. Hardening makes it look a few percent wider.
  const double fall = profile.integrals.back() / profile.integrals.front();
  const double plain_mm = 2 * profile.distances_mm.back() / std::sqrt(1 - fall * fall);
  if (diameter_mm &&
      !(*diameter_mm > std::max(0.85 * plain_mm, 2 * profile.distances_mm.back()) && *diameter_mm < 1.05 * plain_mm)) {
    throw InputError("the shadow is that of a cylinder about {:.0f} mm wide, not {:g} mm", plain_mm, *diameter_mm);
  }
  WaterCalibration fit = calibrate_on_chords(profile, diameter_mm ? *diameter_mm / 2 : inferred_radius(profile));
  fit.is_diameter_inferred = !diameter_mm;
  return fit;
}

WaterCalibration calibrate_on_chords(const ChordProfile& profile, double radius_mm) {
  const ChordFit found = best_fit(profile, radius_mm);
  const double thickest = std::ranges::max(profile.integrals);
  WaterCalibration fit{.water_per_mm = thickest / hardened(found.polynomial, thickest),
                       .thickest_integral = thickest,
                       .diameter_mm = 2 * radius_mm,
                       .off_center_mm = profile.off_center_mm,
                       .ring_radii_mm = profile.distances_mm,
                       .before = picture_of(fit_chords(profile, radius_mm, 1)),
                       .after = picture_of(found),
                       .unevenness = 1000 * profile.unevenness};
  if (found.polynomial.size() == 1) return fit;
  for (const double term : found.polynomial) fit.beam_hardening.push_back(term * fit.water_per_mm);
  return fit;
}

}  // namespace conestream
