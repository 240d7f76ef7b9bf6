#include "calib/axis/smooth_view.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numbers>
#include <utility>

#include "calib/scan.hpp"

namespace conestream {
namespace {

constexpr int kMiddleLevel = 32'768;

/// Without their signs, floats are ordered as their bits are, and the compiler vectorises a maximum of integers.
float largest_magnitude(const std::vector<float>& values) {
  std::int32_t largest = 0;
  for (const float value : values) largest = std::max(largest, std::bit_cast<std::int32_t>(value) & INT32_MAX);
  return std::bit_cast<float>(largest);
}

// A float's bits rise with its logarithm, in straight pieces. That gives an exponential within 6%, which is enough for
// a mean, and its exact inverse. Unlike std::exp(), both vectorise.
constexpr float kBitsOfOne = 127 << 23, kBitsPerIntegral = (1 << 23) * std::numbers::log2e_v<float>;

float rough_intensity(float integral) {
  constexpr float kWidest = 60;
  return std::bit_cast<float>(
      static_cast<int>(kBitsOfOne - kBitsPerIntegral * std::min(std::max(integral, -kWidest), kWidest)));
}

float rough_integral(float intensity) { return (kBitsOfOne - std::bit_cast<int>(intensity)) / kBitsPerIntegral; }

template <class Function>
Image<float> means_of(const Image<float>& image, int factor, Function function) {
  Image<float> means(image.columns / factor, image.rows / factor);
  std::vector<float> sums(image.columns);
  for (int row = 0; row < means.rows; ++row) {
    std::ranges::fill(sums, 0);
    for (int part = 0; part < factor; ++part) {
      const float* const values = &image.at(0, row * factor + part);
      for (int column = 0; column < image.columns; ++column) sums[column] += function(values[column]);
    }
    float* const out = &means.at(0, row);
    for (int part = 0; part < factor; ++part) {
      for (int column = 0; column < means.columns; ++column) out[column] += sums[column * factor + part];
    }
  }
  for (float& mean : means.pixels) mean /= static_cast<float>(factor * factor);
  return means;
}

Image<float> binned(const Image<float>& integrals, int factor, bool were_intensities) {
  if (factor == 1) return integrals;
  if (!were_intensities) return means_of(integrals, factor, std::identity());
  Image<float> means = means_of(integrals, factor, [](float integral) { return rough_intensity(integral); });
  for (float& mean : means.pixels) mean = rough_integral(mean);
  return means;
}

}  // namespace

SmoothView::SmoothView(Image<float> integrals) : levels(integrals.columns, integrals.rows) {
  constexpr float kBlank = 1e-20F;
  const Image<float> smooth = smoothed(std::move(integrals), 2);
  per_level = std::max(largest_magnitude(smooth.pixels), kBlank) / (kMiddleLevel - 1);
  std::ranges::transform(smooth.pixels, levels.pixels.begin(), [scale = 1 / per_level](float value) {
    return static_cast<std::uint16_t>(static_cast<int>(value * scale + (kMiddleLevel + 0.5F)));
  });
}

std::vector<SmoothView> binned_views(const Image<float>& integrals, std::span<const int> factors,
                                     bool were_intensities) {
  std::vector<SmoothView> views;
  views.reserve(factors.size());
  for (const int factor : factors) views.emplace_back(binned(integrals, factor, were_intensities));
  return views;
}

}  // namespace conestream
