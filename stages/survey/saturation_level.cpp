#include "stages/survey/saturation_level.hpp"

#include <algorithm>
#include <cstdint>

#include "stages/frames/full_scale.hpp"

namespace conestream {
namespace {

struct Level {
  float reading = -INFINITY;
  int count = 0;
};

Level highest_below(const LatticePixels::Values& readings, float limit) {
  // Several maxima side by side let the compiler use vectors.
  constexpr std::size_t kLanes = 16;
  std::array<float, kLanes> highest{};
  highest.fill(-INFINITY);
  for (std::size_t first = 0; first < readings.size(); first += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const float reading = readings[first + lane] < limit ? readings[first + lane] : -INFINITY;
      highest[lane] = reading > highest[lane] ? reading : highest[lane];
    }
  }
  Level level{std::ranges::max(highest)};
  for (const float reading : readings) level.count += reading == level.reading ? 1 : 0;
  return level;
}

/// The highest reading that many pixels share. Noise thins out towards the top instead. A few hot pixels may lie above.
std::optional<float> pile_up(const LatticePixels::Values& readings) {
  constexpr int kFewest = 20, kMostHot = 4;
  Level level = highest_below(readings, INFINITY);
  if (level.count <= kMostHot) level = highest_below(readings, level.reading);
  if (level.count < kFewest || highest_below(readings, level.reading).count >= level.count) return std::nullopt;
  return level.reading;
}

}  // namespace

float find_saturation(const LatticePixels& pixels, const PixelTables& tables, std::optional<float> stated_log_dose) {
  constexpr float kNone = FrameCorrection::kNeverSaturated;
  const PixelCorrection correction = tables.correction();
  if (!correction.takes_log) return kNone;
  if (const std::optional<float> stated = tables.saturation()) {
    // What saturates between the sites is too small to matter.
    return highest_below(pixels.readings, INFINITY).reading >= *stated ? *stated : kNone;
  }
  const std::optional<float> level = pile_up(pixels.readings);
  if (!level) return kNone;
  float least = INFINITY, most = 0;
  for (std::size_t pixel = 0; pixel < pixels.readings.size(); ++pixel) {
    if (pixels.readings[pixel] != *level) continue;
    least = std::min(least, pixels.normalized[pixel]);
    most = std::max(most, pixels.normalized[pixel]);
  }
  // Where a few counts are all the signal, many pixels share each of them.
  constexpr float kFewestHalfCounts = 100;
  if (least < kFewestHalfCounts * correction.half_count) return kNone;
  const float shortfall = stated_log_dose ? *stated_log_dose - std::log(most) : 0;
  const bool is_cut_off = is_full_scale(*level) || most > 1.02F * least || (shortfall > 0.1F && shortfall < 3) ||
                          has_noise(sites_of(pixels, correction, *level));
  return is_cut_off ? *level : kNone;
}

}  // namespace conestream
