#include "stages/frames/lag_filter.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <utility>

namespace conestream {
namespace {

constexpr std::size_t kRun = 4096;  // Pixels that stay in a core's cache.

template <class Work>
void for_pixel_runs(std::size_t count, const Work& work) {
  tbb::parallel_for(std::size_t{0}, count, kRun,
                    [&](std::size_t first) { work(first, std::min(kRun, count - first)); });
}

/// The reading at which many of the brightest pixels pile up, or infinity. A few hot pixels may lie above it.
template <class Raw>
float ceiling_of(std::span<const Raw> raw) {
  constexpr std::size_t kSamples = 4000, kMostHot = 2, kFewestPiled = 8;
  std::vector<float> samples;
  for (std::size_t pixel = 0; pixel < raw.size(); pixel += (raw.size() / kSamples) | 1U) {
    if (const auto value = static_cast<float>(raw[pixel]); std::isfinite(value)) samples.push_back(value);
  }
  if (samples.size() < kMostHot + kFewestPiled) return INFINITY;
  std::ranges::partial_sort(samples, samples.begin() + kMostHot + kFewestPiled, std::greater());
  return samples[kMostHot] == samples[kMostHot + kFewestPiled - 1] ? samples[kMostHot] : INFINITY;
}

template <class Raw>
Raw as_reading(float value) {
  if constexpr (std::is_floating_point_v<Raw>) {
    return value;
  } else {
    // A float cannot hold the largest integers of 32 bits.
    using Wide = std::conditional_t<(sizeof(Raw) < 4), float, double>;
    constexpr Wide kLeast = std::numeric_limits<Raw>::min(), kMost = std::numeric_limits<Raw>::max();
    const Wide rounded = value + (value < 0 ? Wide{-0.5} : Wide{0.5});
    return static_cast<Raw>(rounded > kLeast ? (rounded < kMost ? rounded : kMost) : kLeast);
  }
}

float gain_for(const std::vector<LagTerm>& terms) {
  double prompt = 1;
  for (const LagTerm& term : terms) prompt -= term.share;
  return static_cast<float>(1 / prompt);
}

}  // namespace

LagFilter::LagFilter(const Detector& detector)
    : terms_(detector.lag),
      saturation_(detector.saturation),
      gain_(gain_for(terms_)),
      dark_(detector.flat_field.dark.pixels) {
  dark_.resize(static_cast<std::size_t>(detector.columns) * detector.rows);
  traps_.assign(terms_.size(), std::vector<float>(dark_.size()));
  offsets_ = dark_;
  for (float& offset : offsets_) offset *= gain_ - 1;
}

Frame LagFilter::corrected(const Frame& frame) {
  next_pixels_.resize(frame.bytes());
  const auto owner = std::make_shared<std::vector<std::byte>>(std::exchange(next_pixels_, {}));
  frame.visit([&]<class Raw>(std::span<const Raw> raw) {
    const float ceiling = saturation_ ? static_cast<float>(*saturation_) : ceiling_of(raw);
    for_pixel_runs(raw.size(), [&](std::size_t first, std::size_t count) {
      const Raw* const readings = &raw[first];
      const float* const offsets = &offsets_[first];
      Raw* const result = reinterpret_cast<Raw*>(owner->data()) + first;
      const float gain = gain_, level = ceiling;
      for (std::size_t pixel = 0; pixel < count; ++pixel) {
        const auto reading = static_cast<float>(readings[pixel]);
        result[pixel] = as_reading<Raw>(reading >= level ? reading : std::min(gain * reading - offsets[pixel], level));
      }
    });
  });
  return {frame.type, frame.columns, frame.rows, {owner, owner->data()}};
}

void LagFilter::remember(const Frame& frame, int count) {
  frame.visit([&](auto raw) {
    for_pixel_runs(raw.size(), [&](std::size_t first, std::size_t length) {
      const float gain = gain_;
      const float* const dark = &dark_[first];
      float* const offsets = &offsets_[first];
      std::array<float, kRun> exposures{};
      for (std::size_t pixel = 0; pixel < length; ++pixel) {
        const float exposure = gain * static_cast<float>(raw[first + pixel]) - offsets[pixel] - dark[pixel];
        exposures[pixel] = std::abs(exposure) < 1e30F ? exposure : 0;  // One NaN would spoil all later frames.
        offsets[pixel] = (gain - 1) * dark[pixel];
      }
      for (std::size_t term = 0; term < terms_.size(); ++term) {
        const auto [share, decay] = terms_[term];
        const auto kept = static_cast<float>(std::pow(decay, count));
        const auto added = static_cast<float>((1 - std::pow(decay, count)) / (1 - decay));
        const auto released = static_cast<float>(gain * share * (1 - decay));
        float* const trap = &traps_[term][first];
        for (std::size_t pixel = 0; pixel < length; ++pixel) {
          trap[pixel] = kept * trap[pixel] + added * exposures[pixel];
          offsets[pixel] += released * trap[pixel];
        }
      }
    });
  });
  next_pixels_.resize(frame.bytes());
}

}  // namespace conestream
