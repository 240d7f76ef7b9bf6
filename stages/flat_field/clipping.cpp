#include "stages/flat_field/clipping.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "core/error.hpp"
#include "stages/frames/full_scale.hpp"

namespace conestream {
namespace {

constexpr double kMostSaturated = 0.005;

/// A sample of the pixels that respond to X-rays.
struct LitPixels {
  std::vector<float> peaks;  ///< The highest reading of each, in ascending order.
  double frozen = 0;         ///< How many have lost the noise that they show in the dark.
  bool dark_has_pattern = false;
};

LitPixels lit_pixels(const SeriesAverage& flats, const SeriesAverage& darks) {
  constexpr std::size_t kMostSamples = 40'000;
  constexpr int kFramesToShowNoise = 4;
  const std::size_t count = flats.mean.pixels.size(), stride = (count / kMostSamples) | 1U;
  const auto faintest = static_cast<float>(0.1 * (flats.level() - darks.level()));
  const bool shows_noise = flats.frames_used() >= kFramesToShowNoise && !darks.least.empty();
  LitPixels lit;
  for (std::size_t pixel = 0; pixel < count; pixel += stride) {
    if (!(flats.mean.pixels[pixel] - darks.mean.pixels[pixel] >= faintest)) continue;
    lit.peaks.push_back((flats.most.empty() ? flats.mean : flats.most).pixels[pixel]);
    lit.dark_has_pattern = lit.dark_has_pattern || darks.mean.pixels[pixel] != darks.mean.pixels[0];
    if (shows_noise && flats.least.pixels[pixel] == flats.most.pixels[pixel] &&
        darks.least.pixels[pixel] != darks.most.pixels[pixel]) {
      ++lit.frozen;
    }
  }
  std::ranges::sort(lit.peaks);
  return lit;
}

/// How many pixels pile up at a ceiling. Unclipped readings thin out towards the top instead.
double clipped_count(const LitPixels& lit, float ceiling, PixelType type) {
  const auto pile = std::ranges::equal_range(lit.peaks, ceiling);
  std::vector<float> lower(lit.peaks.begin(), pile.begin());
  const auto next_pile = lower.empty() ? 0 : std::ranges::count(lower, lower.back());
  lower.erase(std::unique(lower.begin(), lower.end()), lower.end());

  constexpr std::size_t kLevelsOfARealPanel = 16;
  if (lower.size() >= kLevelsOfARealPanel) {
    return std::ssize(pile) > 3 * next_pile || is_full_scale(ceiling) ? static_cast<double>(pile.size()) : 0;
  }
  // A flat of one value is saturated all over, or else is just a level that somebody made into a picture.
  if (2 * pile.size() <= lit.peaks.size()) return 0;
  const bool is_counts = type != PixelType::float32 && type != PixelType::float64;
  const std::array signs{is_counts, lit.dark_has_pattern, is_full_scale(ceiling)};
  return std::ranges::count(signs, true) >= 2 ? static_cast<double>(pile.size()) : 0;
}

}  // namespace

void check_not_clipped(const SeriesAverage& flats, const SeriesAverage& darks, PixelType type,
                       std::optional<double> saturation) {
  const LitPixels lit = lit_pixels(flats, darks);
  if (lit.peaks.empty()) return;
  const auto total = static_cast<double>(lit.peaks.size());
  // A few hot pixels may lie above the ceiling.
  const float ceiling = lit.peaks[static_cast<std::size_t>((1 - kMostSaturated / 2) * total)];
  const auto stated = saturation ? lit.peaks.end() - std::ranges::lower_bound(lit.peaks, *saturation) : 0;
  const double clipped = std::max({lit.frozen, clipped_count(lit, ceiling, type), static_cast<double>(stated)});
  if (clipped <= std::max(1.0, kMostSaturated * total)) return;
  throw InputError(
      "the flats are saturated: {:.1f}% of the pixels are clipped, and the highest value is {:g}. Lower the exposure",
      100 * clipped / total, ceiling);
}

}  // namespace conestream
