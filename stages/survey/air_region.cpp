#include "stages/survey/air_region.hpp"

#include <cmath>

namespace conestream {

std::optional<float> dose_in_air_region(const Frame& frame, const PixelTables& tables, const Highlight& highlight,
                                        float saturation, float expected) {
  struct Mean {
    double sum = 0, count = 0;
    Mean operator+(const Mean& other) const { return {sum + other.sum, count + other.count}; }
  };
  const Rectangle region = tables.air_region().value();
  const PixelCorrection pixels = tables.correction();
  Mean quarters[2][2];
  int saturated = 0;
  frame.visit([&](auto raw) {
    for (int j = 0; j < region.height; ++j) {
      for (int i = 0; i < region.width; ++i) {
        const int pixel = (region.row + j) * frame.columns + region.column + i;
        const float value = pixels.repaired(raw.data(), pixel);
        if (!std::isfinite(value)) continue;
        Mean& quarter = quarters[2 * j >= region.height][2 * i >= region.width];
        quarter = quarter + Mean{value, 1};
        saturated += pixels.reaches(raw.data(), pixel, saturation) ? 1 : 0;
      }
    }
  });
  const auto darkness_of = [&](const Mean& mean) {
    return static_cast<float>(pixels.takes_log ? -std::log(mean.sum / mean.count) : mean.sum / mean.count);
  };
  const Mean whole = quarters[0][0] + quarters[0][1] + quarters[1][0] + quarters[1][1];
  const float darkness = darkness_of(whole), error = 2 * highlight.noise / static_cast<float>(std::sqrt(whole.count));
  if (!(darkness < kDarkestAir) || saturated > whole.count / 20) return std::nullopt;
  // A flat that is one number leaves the panel's shading in the frames, so only true air is a strict measure.
  const float darkest = highlight.darkness + highlight.tolerance() + 4 * error + (highlight.is_air ? 0 : 0.2F);
  if (darkness > darkest) return std::nullopt;
  // Such a flat also leaves steps between columns. They are forgiven where the region is about as bright as expected.
  const float forgiven = 8 * error + (darkness + expected < 0.3F ? 0.02F : 0);
  const auto slopes = [&](const Mean& one, const Mean& other, int length, int panel_length) {
    const float allowed = kSteepestAir * static_cast<float>(length) / static_cast<float>(panel_length);
    return std::abs(darkness_of(one) - darkness_of(other)) > allowed + forgiven;
  };
  if (slopes(quarters[0][0] + quarters[1][0], quarters[0][1] + quarters[1][1], region.width, frame.columns) ||
      slopes(quarters[0][0] + quarters[0][1], quarters[1][0] + quarters[1][1], region.height, frame.rows)) {
    return std::nullopt;
  }
  return -darkness;
}

}  // namespace conestream
