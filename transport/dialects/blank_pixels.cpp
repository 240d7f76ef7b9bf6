#include "transport/dialects/blank_pixels.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "stages/frames/repairs.hpp"

namespace conestream {
namespace {

constexpr double kMostUnmaskedShare = 0.001;  // Of the pixels. One gap between modules is more.
constexpr int kFurthestNeighbor = 2;          // In pixels. A wider patch could hide what is in the object.
constexpr double kMostClipping = 1.05;        // Air is as bright as the flat, and noise can take it a little above.

bool has_near_neighbor(int pixel, const Repair& repair, int columns) {
  for (int tap = 0; tap < Repair::kTaps && repair.weight[tap] > 0; ++tap) {
    const int across = repair.pixel[tap] % columns - pixel % columns,
              down = repair.pixel[tap] / columns - pixel / columns;
    if (std::max(std::abs(across), std::abs(down)) <= kFurthestNeighbor) return true;
  }
  return false;
}

/// The type's largest value means that there is no data.
template <class Raw>
Raw largest_valid(double saturation) {
  constexpr double largest = std::numeric_limits<Raw>::max();
  constexpr double below_largest = std::is_integral_v<Raw> ? largest - 1 : largest / 2;
  return static_cast<Raw>(std::fmin(std::fmax(saturation, 0), below_largest));
}

/// The reading that the pixel's own dark and gain turn into the mean of its neighbours' corrected values.
template <class Raw>
Raw reading_for(int pixel, const Repair& repair, const PixelCorrection& correction, const Raw* raw) {
  double corrected = 0;
  for (int tap = 0; tap < Repair::kTaps && repair.weight[tap] > 0; ++tap) {
    corrected += repair.weight[tap] * correction.normalized(raw, repair.pixel[tap]);
  }
  const PixelGain own = correction.gains[pixel];
  const double reading = corrected / own.gain + own.dark;
  const double least = std::numeric_limits<Raw>::lowest(), most = std::numeric_limits<Raw>::max();
  if (!(reading <= kMostClipping * most)) {
    throw InputError("the pixel at column {}, row {} has no data and no usable flat: list it in detector.bad_pixels",
                     pixel % correction.raw_columns, pixel / correction.raw_columns);
  }
  return static_cast<Raw>(std::clamp(std::is_integral_v<Raw> ? std::round(reading) : reading, least, most));
}

}  // namespace

BlankPixels::BlankPixels(std::shared_ptr<const PixelTables> tables, const Image<std::uint8_t>& mask, double saturation)
    : tables_(std::move(tables)), flaws_(tables_->gains().size(), none), saturation_(saturation) {
  for (std::size_t pixel = 0; pixel < flaws_.size(); ++pixel) {
    if (!mask.empty() && mask.pixels[pixel] != 0) flaws_[pixel] = masked;
    if (tables_->gains()[pixel].gain <= 0) flaws_[pixel] = configured;
  }
}

Frame BlankPixels::filled(const Frame& frame) {
  if (const std::vector<int> unmasked = find_unmasked(frame); unmasked != planned_for_) plan(frame, unmasked);
  if (repairs_.empty()) return frame;
  const PixelCorrection correction = tables_->correction();
  return frame.visit([&]<class Raw>(std::span<const Raw> raw) {
    Image<Raw> image(frame.columns, frame.rows);
    std::ranges::copy(raw, image.pixels.begin());
    for (const auto& [pixel, repair] : repairs_)
      image.pixels[pixel] = reading_for(pixel, repair, correction, raw.data());
    return to_frame(std::move(image));
  });
}

std::vector<int> BlankPixels::find_unmasked(const Frame& frame) const {
  std::vector<int> blanks;
  frame.visit([&]<class Raw>(std::span<const Raw> raw) {
    const Raw limit = largest_valid<Raw>(saturation_);
    const auto is_blank = [limit, values = raw.data(), flaws = flaws_.data()](int pixel) {
      const bool has_data = values[pixel] <= limit;  // NaN has none.
      const bool is_listed = flaws[pixel] != none;
      return !has_data && !is_listed;
    };
    for (int first = 0; first < std::ssize(raw); first += frame.columns) {
      // Counting is vectorised, and few rows have any.
      const int end = first + frame.columns;
      int count = 0;
      for (int pixel = first; pixel < end; ++pixel) count += is_blank(pixel);
      for (int pixel = first; count > 0 && pixel < end; ++pixel) {
        if (is_blank(pixel)) blanks.push_back(pixel);
      }
    }
  });
  return blanks;
}

void BlankPixels::plan(const Frame& frame, const std::vector<int>& unmasked) {
  const auto refuse = [&](std::string_view fault) {
    throw InputError(
        "{} pixels have no data or are above saturation_value, and neither pixel_mask nor detector.bad_pixels "
        "lists them. {}",
        unmasked.size(), fault);
  };
  if (static_cast<double>(unmasked.size()) > kMostUnmaskedShare * static_cast<double>(flaws_.size())) {
    refuse("That is too many to fill in");
  }
  Image<std::uint8_t> bad(frame.columns, frame.rows);
  bad.pixels = flaws_;
  for (const int pixel : unmasked) bad.pixels[pixel] = masked;
  if (2 * std::ranges::count(bad.pixels, none) < std::ssize(bad.pixels)) {
    throw InputError("pixel_mask leaves fewer than half of the pixels");
  }
  const std::vector<Repair> all = plan_repairs(bad);
  std::vector<std::pair<int, Repair>> repairs;
  for (int pixel = 0, index = 0; pixel < std::ssize(flaws_); ++pixel) {
    if (bad.pixels[pixel] == none) continue;
    const Repair& repair = all[index++];
    if (flaws_[pixel] == none && !has_near_neighbor(pixel, repair, frame.columns)) {
      refuse("They form a patch that is too wide to fill in");
    }
    if (flaws_[pixel] != configured) repairs.emplace_back(pixel, repair);  // The pipeline repairs the others.
  }
  repairs_ = std::move(repairs);
  planned_for_ = unmasked;
}

}  // namespace conestream
