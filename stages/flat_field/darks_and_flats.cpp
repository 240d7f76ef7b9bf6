#include "stages/flat_field/darks_and_flats.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/setup/detector.hpp"
#include "core/support/statistics.hpp"
#include "stages/flat_field/clipping.hpp"

namespace conestream {
namespace {

constexpr double kOutlier = 6;        // In deviations of the frames' levels.
constexpr double kLeastDrift = 0.02;  // Levels that differ by less than this share are always alike.
constexpr double kOtherKind = 0.1;  // Of the flats' signal. A dark with more was exposed, and a flat with less was not.

/// Of two values it is the lower, so that two frames cannot vouch for each other.
double lower_median(std::vector<double> values) { return quantile(std::move(values), 0.4999); }

/// Narrows `candidates` to the levels near `usual`, which must be those of most candidates.
LevelRange alike_levels(const Series& series, const std::vector<double>& candidates, double usual, double tolerance) {
  const LevelRange range{usual - tolerance, usual + tolerance};
  const auto alike = std::ranges::count_if(candidates, [&](double level) { return range.has(level); });
  if (2 * alike > std::ssize(candidates)) return range;
  throw InputError("the {} are not alike: their means run from {:.6g} to {:.6g}. Are other frames mixed in?",
                   series.name, std::ranges::min(candidates), std::ranges::max(candidates));
}

LevelRange dark_levels(const Series& darks, std::vector<double> levels, std::optional<double> flat_level) {
  const double low = quantile(levels, 0.2), signal = flat_level.value_or(low) - low;
  if (signal <= 0) {
    const double usual = median(levels);
    return alike_levels(darks, levels, usual,
                        std::max(kOutlier * robust_deviation(levels), kLeastDrift * std::abs(usual)));
  }
  // X-rays only add, so the brighter darks were exposed, even if they are the majority. That does not hold if the
  // darkest are all zeros, since those may be frames that were lost.
  if (low != 0) std::erase_if(levels, [&](double level) { return level > low + kOtherKind * signal; });
  const double usual = lower_median(levels);
  std::vector<double> distances = levels;
  for (double& level : distances) level = std::abs(level - usual);
  constexpr double kHarmless = 1e-3, kDeviationsPerMedian = 1.4826;
  double tolerance = std::max(
      {kOutlier * kDeviationsPerMedian * lower_median(distances), kLeastDrift * std::abs(usual), kHarmless * signal});
  // Where half of the frames stand against the other half, a small difference is drift.
  if (median(distances) > tolerance) tolerance = std::max(tolerance, 10 * kHarmless * signal);
  return alike_levels(darks, levels, usual, tolerance);
}

LevelRange flat_levels(const Series& flats, std::vector<double> levels, double dark_level) {
  constexpr double kMostFlicker = 0.25;
  const double high = quantile(levels, 0.8);
  check_flats_are_brighter(dark_level, high);
  std::erase_if(levels, [&](double level) { return level < dark_level + kOtherKind * (high - dark_level); });
  const double usual = median(levels), signal = usual - dark_level;
  return alike_levels(flats, levels, usual,
                      std::clamp(kOutlier * robust_deviation(levels), kLeastDrift * signal, kMostFlicker * signal));
}

}  // namespace

double lit_level(const Series& flats) {
  constexpr std::size_t kFramesLookedAt = 5;
  std::vector<int> indices(flats.count);
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<double> levels;
  for (const int index : thinned(indices, kFramesLookedAt)) levels.push_back(level_of(flats.frame(index)));
  return quantile(levels, 0.75);
}

std::optional<double> known_flat_level(const FlatField& field) {
  return field.flat.empty() ? std::nullopt : std::optional(level_of(to_frame(field.flat)));
}

SeriesAverage average_darks(const Series& darks, std::optional<double> flat_level) {
  const Frame first = darks.frame(0);
  if (darks.count == 1) return SeriesAverage::of(to_image(first));
  const std::vector<double> levels = frame_levels(darks, first.columns, first.rows);
  return average_series(darks, levels, dark_levels(darks, levels, flat_level));
}

SeriesAverage known_dark(const Detector& detector) {
  const Image<float>& dark = detector.flat_field.dark;
  return SeriesAverage::of(dark.empty() ? Image<float>(detector.columns, detector.rows) : dark);
}

SeriesAverage average_flats(const Series& flats, const SeriesAverage& darks, std::optional<double> saturation) {
  const std::vector<double> levels = frame_levels(flats, darks.mean.columns, darks.mean.rows);
  const LevelRange accepted = flat_levels(flats, levels, darks.level());
  const Frame first = flats.frame(0);
  SeriesAverage average =
      flats.count == 1 ? SeriesAverage::of(to_image(first)) : average_series(flats, levels, accepted, &darks);
  check_not_clipped(average, darks, first.type, saturation);
  return average;
}

void check_flats_are_brighter(double dark_level, double flat_level) {
  const double least_signal = kLeastDrift * std::abs(dark_level);
  if (flat_level < dark_level - least_signal) {
    throw InputError("the flats (mean {:.6g}) are darker than the darks (mean {:.6g}): are they swapped?", flat_level,
                     dark_level);
  }
  if (flat_level <= dark_level + least_signal) {
    throw InputError(
        "the flats (mean {:.6g}) are no brighter than the darks (mean {:.6g}): was the tube on for the flats alone?",
        flat_level, dark_level);
  }
}

void report_left_out(const Series& series, const SeriesAverage& average, std::vector<Finding>& findings,
                     const std::vector<int>& numbers) {
  const std::string code = series.name + "_left_out";
  std::erase_if(findings, [&](const Finding& finding) { return finding.code == code; });
  if (average.rejected.empty()) return;
  const int first = average.rejected.front();
  findings.push_back(
      {Severity::correction, code,
       fmt::format("{} of the {} {} were unlike the rest and were left out. The first is frame {}, "
                   "whose mean is {:.6g} where the others' is {:.6g}",
                   average.rejected.size(), series.count, series.name, numbers.empty() ? first : numbers.at(first),
                   average.levels[first], average.level())});
}

}  // namespace conestream
