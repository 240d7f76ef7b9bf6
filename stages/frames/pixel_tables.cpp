#include "stages/frames/pixel_tables.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/setup/detector.hpp"
#include "stages/frames/frame_samples.hpp"
#include "stages/frames/repairs.hpp"

namespace conestream {
namespace {

constexpr float kWeakestResponse = 0.005F;  // Of the usual one. Below it a pixel gives only noise.
constexpr float kFewestCounts = 10, kNormalizedHalfCount = 1e-5F;  // A smaller flat is not in counts.
constexpr std::size_t kMostRepairs = 1 << 24;                      // A float holds the index exactly.

float dark_at(const FlatField& field, std::size_t pixel) { return field.dark.empty() ? 0 : field.dark.pixels[pixel]; }

/// The median of flat minus dark.
float usual_response(const FlatField& field) {
  constexpr std::size_t kStride = 13;
  std::vector<float> responses;
  for (std::size_t pixel = 0; pixel < field.flat.pixels.size(); pixel += kStride) {
    const float response = field.flat.pixels[pixel] - dark_at(field, pixel);
    responses.push_back(std::isfinite(response) ? response : 0);
  }
  const auto middle = responses.begin() + std::ssize(responses) / 2;
  std::ranges::nth_element(responses, middle);
  if (*middle <= 0) throw InputError("detector.flat is no brighter than detector.dark: are they swapped?");
  return *middle;
}

/// Bad pixels may hold anything.
template <class Raw>
std::optional<int> first_nan(std::span<const Raw> raw, const std::vector<PixelGain>& gains) {
  if constexpr (std::is_floating_point_v<Raw>) {
    for (int pixel = 0; pixel < std::ssize(raw); ++pixel) {
      if (std::isnan(raw[pixel]) && gains[pixel].gain > 0) return pixel;
    }
  }
  return std::nullopt;
}

}  // namespace

PixelTables::PixelTables(const Detector& detector, const std::vector<double>& beam_hardening)
    : gains_(static_cast<std::size_t>(detector.columns) * detector.rows),
      settings_{.raw_columns = detector.columns,
                .binning = detector.binning,
                .takes_log = detector.values == Values::intensity,
                .hardening_terms = static_cast<int>(beam_hardening.size())},
      air_region_(detector.air_region),
      flat_dose_(detector.flat_field.dose),
      raw_rows_(detector.rows) {
  std::ranges::copy(beam_hardening, settings_.hardening);
  auto bad = detector.bad_pixels.empty() ? Image<std::uint8_t>(detector.columns, detector.rows) : detector.bad_pixels;
  if (settings_.takes_log) {
    const FlatField& field = detector.flat_field;
    if (field.flat.empty()) {
      throw InputError("intensities need detector.flat; frames that are logged need detector.values: line_integrals");
    }
    const float usual = usual_response(field);
    settings_.half_count = usual > kFewestCounts ? 0.5F / usual : kNormalizedHalfCount;
    for (std::size_t pixel = 0; pixel < gains_.size(); ++pixel) {
      const float dark = dark_at(field, pixel), response = field.flat.pixels[pixel] - dark;
      gains_[pixel] = {dark, 1 / response};
      if (!std::isfinite(response) || response < kWeakestResponse * usual) bad.pixels[pixel] = 1;
    }
  }
  const std::size_t bad_count = gains_.size() - std::ranges::count(bad.pixels, 0);
  if (bad_count > std::min(gains_.size() / 2, kMostRepairs)) {
    throw InputError("{} of {} pixels are bad or dark in the flat; in detector.bad_pixels, non-zero must mean bad",
                     bad_count, gains_.size());
  }
  repairs_ = plan_repairs(bad);
  for (std::size_t pixel = 0, repair = 0; pixel < gains_.size(); ++pixel) {
    if (bad.pixels[pixel] == 0) continue;
    const auto& [taps, weights] = repairs_[repair];
    for (int tap = 0; tap < Repair::kTaps && weights[tap] > 0; ++tap) {
      repair_reach_ = std::max(repair_reach_, std::abs(taps[tap] - static_cast<int>(pixel)) / detector.columns + 1);
    }
    gains_[pixel].gain = -static_cast<float>(++repair);
  }
}

PixelCorrection PixelTables::correction() const {
  PixelCorrection correction = settings_;
  correction.gains = gains_.data();
  correction.repairs = repairs_.data();
  return correction;
}

float PixelTables::log_dose(const Frame& frame, std::optional<double> dose) const {
  if (!air_region_) return dose && flat_dose_ ? static_cast<float>(std::log(*dose / *flat_dose_)) : 0;
  const auto [first_column, first_row, width, height] = *air_region_;
  const PixelCorrection pixels = correction();
  double sum = 0;
  int count = 0;
  for (int row = first_row; row < first_row + height; ++row) {
    for (int column = first_column; column < first_column + width; ++column) {
      const float air =
          frame.visit([&](auto raw) { return pixels.repaired(raw.data(), row * frame.columns + column); });
      if (!std::isfinite(air)) continue;
      sum += air;
      ++count;
    }
  }
  const double result = pixels.takes_log ? std::log(sum / count) : -sum / count;
  return std::isfinite(result) ? static_cast<float>(result) : 0;
}

Span PixelTables::raw_rows_for(Span binned_rows) const {
  return {std::max(binned_rows.first * settings_.binning - repair_reach_, 0),
          std::min((binned_rows.last + 1) * settings_.binning + repair_reach_, raw_rows_) - 1};
}

std::optional<std::string> PixelTables::fault_of(const Frame& frame) const {
  // A thick patient may be this dark, but casts a shadow. No exposure gives every pixel one value above the flat.
  constexpr float kBlank = 1e-3F, kBrighterThanAir = 1.02F;
  const PixelCorrection pixels = correction();
  return frame.visit([&](auto raw) -> std::optional<std::string> {
    if (const auto pixel = first_nan(raw, gains_)) {
      return fmt::format("it has NaN at column {}, row {}, which is not in detector.bad_pixels", *pixel % frame.columns,
                         *pixel / frame.columns);
    }
    const auto good = [&](const auto& value) {
      return FrameSamples(frame.columns, frame.rows,
                          [&](int pixel) { return gains_[pixel].gain > 0 ? static_cast<float>(value(pixel)) : NAN; });
    };
    const FrameSamples transmissions = good([&](int pixel) {
      const float value = pixels.normalized(raw.data(), pixel);
      return pixels.takes_log ? value : std::exp(-value);
    });
    if (transmissions.quantile(0.99) < kBlank && !transmissions.has_structure()) return "it is blank";
    if (transmissions.quantile(0.5) < kBrighterThanAir) return std::nullopt;
    const FrameSamples readings = good([&](int pixel) { return raw[pixel]; });
    if (readings.quantile(0.005) == readings.quantile(1)) return "it is saturated";
    return std::nullopt;
  });
}

Image<float> PixelTables::line_integrals(const Frame& frame) const {
  const PixelCorrection pixels = correction();
  const float dose = log_dose(frame, std::nullopt);
  Image<float> result(frame.columns / pixels.binning, frame.rows / pixels.binning);
  frame.visit([&](auto raw) {
    for (int row = 0; row < result.rows; ++row) {
      for (int column = 0; column < result.columns; ++column) {
        result.at(column, row) = pixels.line_integral(raw.data(), column, row, dose).value;
      }
    }
  });
  return result;
}

}  // namespace conestream
