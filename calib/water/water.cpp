// Reconstruction is linear, so the slice of a polynomial of the line integrals is the same polynomial's mix of the
// slices of their powers. The mix that is flat inside the cylinder follows by linear least squares.
#include "calib/water/water.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "calib/linear_fit.hpp"
#include "calib/water/disc.hpp"
#include "calib/water/wide_cylinder.hpp"
#include "core/error.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kSlicePixels = 256, kMostTerms = 4, kRings = 16, kSectors = 8;
constexpr double kLargestIntegral = 11;  // Sixteen bits can measure no more.
constexpr double kMostUnevenHu = 15;

/// The share of the radius that is clear of the wall and of the edge's blur.
double inside_of(const Disc& disc) { return std::min(0.88, 1 - 3 / disc.radius); }

/// The means inside the cylinder of rings of equal width, each cut into `sectors`.
std::vector<double> patch_means(const Image<float>& slice, const Disc& disc, int rings, int sectors) {
  std::vector<double> sums(rings * sectors), counts(sums.size());
  for (int row = 0; row < slice.rows; ++row) {
    for (int column = 0; column < slice.columns; ++column) {
      const int ring = static_cast<int>(rings * disc.radii_to(column, row) / inside_of(disc));
      if (ring >= rings) continue;
      const double turn = (degrees(std::atan2(row - disc.row, column - disc.column)) + 180) / 360;
      const int patch = ring * sectors + static_cast<int>(turn * sectors) % sectors;
      sums[patch] += slice.at(column, row);
      ++counts[patch];
    }
  }
  std::ranges::transform(sums, counts, sums.begin(),
                         [](double sum, double count) { return sum / std::max(count, 1.0); });
  return sums;
}

std::vector<double> ring_means(const Image<float>& slice, const Disc& disc) {
  return patch_means(slice, disc, std::min(kRings, static_cast<int>(disc.radius / 2)), 1);
}

double area_share(std::size_t ring, std::size_t rings) { return (2.0 * ring + 1) / static_cast<double>(rings * rings); }

double disc_mean(const std::vector<double>& rings) {
  double mean = 0;
  for (std::size_t ring = 0; ring < rings.size(); ++ring) mean += area_share(ring, rings.size()) * rings[ring];
  return mean;
}

/// The slices of p, p^2 and so on.
class Powers {
 public:
  Powers(RecordedScan scan, const Slices& plain, const Disc& disc, double thickest)
      : disc_(disc), thickest_(thickest), slices_(plain.images) {
    for (int power = 2; power <= kMostTerms; ++power) {
      scan.setup.corrections.beam_hardening.assign(power, 0);
      scan.setup.corrections.beam_hardening.back() = 1;
      slices_.push_back(reconstruct_slices(scan, 1, kSlicePixels).images.front());
    }
    for (const Image<float>& slice : slices_) rings_.push_back(ring_means(slice, disc));
  }

  Image<float> slice(const std::vector<double>& polynomial) const {
    Image<float> sum(slices_[0].columns, slices_[0].rows);
    for (std::size_t term = 0; term < polynomial.size(); ++term) {
      for (std::size_t pixel = 0; pixel < sum.pixels.size(); ++pixel)
        sum.pixels[pixel] += polynomial[term] * slices_[term].pixels[pixel];
    }
    return sum;
  }

  /// The rms of the rings about their mean, in HU.
  double roughness(const std::vector<double>& polynomial) const {
    std::vector<double> rings = ring_means(slice(polynomial), disc_);
    const double mean = disc_mean(rings);
    for (double& ring : rings) ring = std::pow(1000 * (ring / mean - 1), 2);
    return std::sqrt(disc_mean(rings));
  }

  std::vector<double> flattest(int terms) const {
    const std::size_t rings = rings_[0].size();
    const double water = disc_mean(rings_[0]);
    LinearFit fit(terms);
    std::array<double, kMostTerms> row{};
    for (std::size_t ring = 0; ring < rings; ++ring) {
      for (int term = 0; term < terms; ++term) row[term] = rings_[term][ring] / water;
      fit.add(row, 1, area_share(ring, rings));
    }
    // Patients are thicker than phantoms. Beyond what was measured, a slight pull keeps the curve nearly straight.
    constexpr double kStraightness = 3e-5;
    for (int integral = static_cast<int>(thickest_) + 1; terms > 2 && integral <= kLargestIntegral; ++integral) {
      for (int term = 0; term < terms; ++term) row[term] = (term + 1) * term * std::pow(integral, term - 1);
      fit.add(row, 0, kStraightness);
    }
    std::vector<double> polynomial = fit.solve();
    const double scale = thickest_ / hardened(polynomial, thickest_);
    for (double& coefficient : polynomial) coefficient *= scale;
    return polynomial;
  }

 private:
  Disc disc_;
  double thickest_;
  std::vector<Image<float>> slices_;
  std::vector<std::vector<double>> rings_;
};

bool rises_throughout(const std::vector<double>& polynomial) {
  constexpr int kSteps = 100;
  constexpr double kStep = kLargestIntegral / kSteps, kLeastSlope = 0.3;
  for (int step = 0; step < kSteps; ++step) {
    if (!(hardened(polynomial, (step + 1) * kStep) - hardened(polynomial, step * kStep) > kLeastSlope * kStep))
      return false;
  }
  return true;
}

/// Each further term must earn its place, or it would only fit noise.
std::vector<double> best_polynomial(const Powers& powers) {
  constexpr double kLeastGainHu = 0.3, kLeastGain = 0.2;
  std::vector<double> best{1};
  for (int terms = 2; terms <= kMostTerms; ++terms) {
    const std::vector<double> polynomial = powers.flattest(terms);
    const double before = powers.roughness(best), gain = before - powers.roughness(polynomial);
    if (gain > std::max(kLeastGainHu, kLeastGain * before) && rises_throughout(polynomial)) best = polynomial;
  }
  return best;
}

WaterPicture picture_of(Image<float> slice, const Disc& disc) {
  const double water = disc_mean(ring_means(slice, disc));
  for (float& value : slice.pixels) value = static_cast<float>(1000 * (value / water - 1));
  const std::vector<double> rings = ring_means(slice, disc);
  return {slice, rings, rings.back() - patch_means(slice, disc, 4, 1).front()};
}

}  // namespace

double hardened(const std::vector<double>& polynomial, double integral) {
  return std::accumulate(polynomial.rbegin(), polynomial.rend(), 0.0,
                         [&](double sum, double term) { return (sum + term) * integral; });
}

void WaterCalibration::apply_to(Setup& setup) const {
  setup.volume.water_per_mm = water_per_mm;
  setup.corrections.beam_hardening = beam_hardening;
  setup.corrections.beam_hardening_range = beam_hardening.empty() ? std::nullopt : std::optional(thickest_integral);
}

WaterCalibration calibrate_water(RecordedScan scan, std::optional<double> diameter_mm) {
  if (!scan.frame_kv.empty()) steady_kv(scan, 1);  // The curve holds for one spectrum.
  scan.setup.corrections = {.truncation = false};
  const Slices plain = reconstruct_slices(scan, 1, kSlicePixels);
  const Image<float>& slice = plain.images.front();
  const std::optional<Disc> in_field = find_disc(plain);
  if (!in_field) return calibrate_on_wide_cylinder(scan, diameter_mm);
  const Disc& disc = *in_field;
  const double middle = (slice.columns - 1) / 2.0;
  WaterCalibration fit{.diameter_mm = 2 * disc.radius * plain.pixel_mm,
                       .off_center_mm = std::hypot(disc.column - middle, disc.row - middle) * plain.pixel_mm,
                       .before = picture_of(slice, disc)};
  fit.thickest_integral = fit.diameter_mm * disc_mean(ring_means(slice, disc));

  const Powers powers(scan, plain, disc, fit.thickest_integral);
  const std::vector<double> polynomial = best_polynomial(powers);
  if (polynomial.size() > 1) fit.beam_hardening = polynomial;
  fit.water_per_mm = disc_mean(ring_means(powers.slice(polynomial), disc));
  fit.after = picture_of(powers.slice(polynomial), disc);
  const int rings = static_cast<int>(fit.after.rings.size());
  for (int ring = 0; ring < rings; ++ring) {
    fit.ring_radii_mm.push_back((ring + 0.5) / rings * inside_of(disc) * fit.diameter_mm / 2);
  }
  fit.unevenness = root_mean_square(patch_means(fit.after.slice, disc, 3, kSectors));
  if (!(fit.unevenness < kMostUnevenHu)) {
    throw InputError(
        "the cylinder is not uniform: after the best correction its parts differ by {:.0f} HU rms, and the limit is "
        "{}. It must hold water alone, and the detector and the geometry must be calibrated first",
        fit.unevenness, kMostUnevenHu);
  }
  return fit;
}

}  // namespace conestream
