#include "stages/frames/frame_check.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/setup/detector.hpp"
#include "stages/frames/frame_samples.hpp"

namespace conestream {
namespace {

constexpr float kLargestLineIntegral = 50;  // No detector sees e^-50 of its flat.

template <class T>
FrameSamples samples_of(const T* pixels, int columns, int rows) {
  return {columns, rows, [=](int pixel) { return static_cast<float>(pixels[pixel]); }};
}

/// Air is nearly uniform, so its values pile up. Line integrals would be largest in the middle.
bool is_shadow_below(float air, const FrameSamples& samples) {
  return std::abs(samples.quantile(0.75) - air) < 0.02F && samples.quantile(0.99) < air + 0.05F &&
         samples.middle() < air - 0.1F;
}

bool look_like_transmissions(const FrameSamples& samples) {
  return is_shadow_below(1, samples) && samples.quantile(0.01) > 0;
}

void check_line_integrals(const FrameSamples& samples) {
  const float high = samples.quantile(0.9);
  // Synthetic projections of water at 1 per mm are larger than any measured ones, but exactly 0 in air.
  constexpr float kLargestSynthetic = 1000;
  if (high > (samples.quantile(0.01) == 0 ? kLargestSynthetic : kLargestLineIntegral)) {
    throw InputError(
        "detector.values is line_integrals, but the frame's values reach {:g}, which looks like intensity: "
        "set detector.values to intensity and give detector.flat",
        high);
  }
  if (look_like_transmissions(samples)) {
    throw InputError(
        "detector.values is line_integrals, but the frame is 1 in air and less in the object, which looks like "
        "normalised intensity: set detector.values to intensity and detector.flat to 1");
  }
  if (is_shadow_below(0, samples) && samples.quantile(0.1) < -0.1F) {
    throw InputError(
        "detector.values is line_integrals, but the frame is 0 in air and negative in the object, which looks like "
        "ln(I / I0): negate the frames");
  }
}

void check_intensities(const FrameSamples& samples, const FlatField& flat_field) {
  if (flat_field.flat.empty()) return;
  const float flat = samples_of(flat_field.flat.pixels.data(), flat_field.flat.columns, flat_field.flat.rows)
                         .quantile(0.5),
              high = samples.quantile(0.99);
  // A flat of counts is far above any transmission or line integral. A flat of 1 is not.
  const bool far_below_flat = flat >= kLargestLineIntegral && high < flat / 100;
  // A thick body is darkest in its middle, where its line integrals would be largest.
  const bool is_shadow = samples.middle() < samples.quantile(0.5) && samples.quantile(0.1) > 0;
  if (far_below_flat && (look_like_transmissions(samples) || (is_shadow && high < 1 && samples.has_structure()))) {
    throw InputError(
        "detector.flat is near {:g}, but the frame's values lie between 0 and 1, which looks like normalised "
        "intensity: set detector.flat to 1 and detector.dark to 0",
        flat);
  }
  const bool zero_in_air = flat < kLargestLineIntegral && samples.quantile(0.1) <= 0 && high > 1.2F * flat;
  if (samples.has_structure() && high < kLargestLineIntegral && ((far_below_flat && !is_shadow) || zero_in_air)) {
    throw InputError(
        "detector.values is intensity with a flat near {:g}, but the frame's values lie between {:g} and {:g}, which "
        "looks like line integrals: set detector.values to line_integrals",
        flat, samples.quantile(0.01), high);
  }
}

}  // namespace

void check_frame_size(const Frame& frame, const Detector& detector) {
  if (frame.columns == detector.columns && frame.rows == detector.rows) return;
  throw InputError("the frame has {} columns and {} rows, but detector.columns is {} and detector.rows is {}",
                   frame.columns, frame.rows, detector.columns, detector.rows);
}

void check_frame_values(const Frame& frame, Values values, const FlatField& flat_field) {
  const bool fractional = frame.type == PixelType::float32 || frame.type == PixelType::float64;
  if (values == Values::intensity && !fractional) return;
  const FrameSamples samples =
      frame.visit([&](auto pixels) { return samples_of(pixels.data(), frame.columns, frame.rows); });
  if (values == Values::line_integrals) {
    check_line_integrals(samples);
  } else {
    check_intensities(samples, flat_field);
  }
}

}  // namespace conestream
