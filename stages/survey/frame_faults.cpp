#include "stages/survey/frame_faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "stages/frames/frame_samples.hpp"

namespace conestream {
namespace {

using Fault = std::optional<std::string>;

/// Bad pixels, and those in the shade of the flat's collimator, may hold anything.
Fault nan_in(const Frame& frame, const PixelTables& tables) {
  return frame.visit([&]<class Raw>(std::span<const Raw> raw) -> Fault {
    if constexpr (std::is_floating_point_v<Raw>) {
      const OpenField field = tables.field().open_field();
      for (int row = field.rows.first; row <= std::min(field.rows.last, frame.rows - 1); ++row) {
        const Span columns = field.on_panel(row, frame.columns).columns;
        for (int column = columns.first; column <= columns.last; ++column) {
          const int pixel = row * frame.columns + column;
          if (!std::isnan(raw[pixel]) || tables.gains()[pixel].gain <= 0) continue;
          return fmt::format("it has NaN at column {}, row {}, which is not in detector.bad_pixels", column, row);
        }
      }
    }
    return std::nullopt;
  });
}

/// A picture is smoother the right way round.
bool is_byte_swapped(const LatticePixels& pixels) {
  constexpr std::size_t kStride = 5 * Lattice::kPixelsPerSite;
  const auto contrast = [](float a, float b) { return std::abs(a - b) / (a + b + 1); };
  const auto word = [](float reading) { return static_cast<std::uint16_t>(static_cast<int>(reading)); };
  const auto swapped = [](std::uint16_t bytes) { return static_cast<std::uint16_t>(bytes << 8 | bytes >> 8); };
  float as_read = 0, other_way = 0;
  int low_bytes_or = 0, low_bytes_and = 0xff;
  for (std::size_t first = 0; first < pixels.readings.size(); first += kStride) {
    if (std::isnan(pixels.readings[first] + pixels.readings[first + 1])) continue;
    const std::uint16_t a = word(pixels.readings[first]), b = word(pixels.readings[first + 1]);
    as_read += contrast(a, b);
    other_way += contrast(swapped(a), swapped(b));
    low_bytes_or |= a & 0xff;
    low_bytes_and &= a;
  }
  // Eight bits that were padded to sixteen have a constant low byte, and look smooth when swapped.
  return low_bytes_or != low_bytes_and && other_way < 0.4F * as_read;
}

/// Small negative numbers read as huge ones, right beside small positive ones.
bool has_wrapped_negatives(const LatticePixels& pixels) {
  constexpr float kSmall = 256, kTop = 65'535;
  constexpr int kFewest = 6;
  int count = 0;
  for (std::size_t first = 0; first < pixels.readings.size(); first += 2) {
    const auto [low, high] = std::minmax(pixels.readings[first], pixels.readings[first + 1]);
    count += low < kSmall && high > kTop - kSmall && high < kTop ? 1 : 0;
  }
  return count >= kFewest;
}

/// The upper half of the range reads as far below the dark level.
bool has_wrapped_highlights(const LatticePixels& pixels) {
  return std::ranges::count_if(pixels.normalized, [](float transmission) { return transmission < -0.3F; }) >
         Lattice::kSites / 25;
}

Fault misreading_of(const Frame& frame, const LatticePixels& pixels, bool are_intensities) {
  if (size_of(frame.type) == 2 && is_byte_swapped(pixels)) {
    return "its bytes are swapped: the pixels must be little-endian, or the file must state their order";
  }
  if (frame.type == PixelType::uint16 && has_wrapped_negatives(pixels)) {
    return "it is declared as uint16, but its pixels look like int16";
  }
  const bool is_signed = frame.type == PixelType::int8 || frame.type == PixelType::int16;
  if (is_signed && are_intensities && has_wrapped_highlights(pixels)) {
    return fmt::format("it is declared as {0}, but its pixels look like u{0}", name_of(frame.type));
  }
  return std::nullopt;
}

template <class Test>
bool nearly_all(const LatticePixels::Values& values, float share, const Test& test) {
  int known = 0, passing = 0;
  for (const float value : values) {
    known += std::isnan(value) ? 0 : 1;
    passing += test(value) ? 1 : 0;
  }
  return passing > 0 && static_cast<float>(passing) >= share * static_cast<float>(known);
}

/// A thick patient may be this dark, but casts a shadow.
bool is_blank(const Frame& frame, const PixelTables& tables, const LatticePixels& pixels) {
  constexpr float kBlank = 1e-3F;
  const PixelCorrection correction = tables.correction();
  const float limit = correction.takes_log ? kBlank : -std::log(kBlank), sign = correction.takes_log ? 1 : -1;
  if (!nearly_all(pixels.normalized, 0.99F, [&](float value) { return sign * value < sign * limit; })) return false;
  return !frame.visit([&](auto raw) {
    return FrameSamples(frame.columns, frame.rows,
                        [&](int pixel) {
                          const float value =
                              tables.gains()[pixel].gain > 0 ? correction.normalized(raw.data(), pixel) : NAN;
                          return correction.takes_log ? value : std::exp(-value);
                        })
        .has_structure();
  });
}

/// No exposure gives every pixel one value above the flat.
bool is_saturated(const LatticePixels& pixels, bool are_intensities) {
  constexpr float kAboveAir = 0.02F;
  const auto is_bright = [&](float value) { return are_intensities ? value > 1 + kAboveAir : value < -kAboveAir; };
  if (!nearly_all(pixels.normalized, 0.5F, is_bright)) return false;
  float highest = -INFINITY;
  for (const float reading : pixels.readings) highest = std::max(highest, reading);
  return nearly_all(pixels.readings, 0.995F, [&](float reading) { return reading == highest; });
}

}  // namespace

Fault fault_of(const Frame& frame, const PixelTables& tables, const LatticePixels& pixels) {
  const bool are_intensities = tables.correction().takes_log;
  if (Fault nan = nan_in(frame, tables)) return nan;
  if (is_blank(frame, tables, pixels)) return "it is blank";
  if (is_saturated(pixels, are_intensities)) return "it is saturated";
  return misreading_of(frame, pixels, are_intensities);
}

}  // namespace conestream
