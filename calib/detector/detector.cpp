#include "calib/detector/detector.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/support/statistics.hpp"
#include "stages/flat_field/darks_and_flats.hpp"
#include "stages/flat_field/local_range.hpp"

namespace conestream {
namespace {

constexpr int kSmallTile = 8, kLargeTile = 48;
constexpr float kDeadResponse = 0.1F;  // Of the usual one.
constexpr float kHotDark = 0.1F;       // Above its neighbours', as a share of the usual response.
constexpr double kMostBad = 0.3;

/// The scatter of sound pixels about their neighbours, which slopes and steps do not change.
float scatter_between_neighbours(const Image<float>& image) {
  constexpr std::size_t kStride = 7;
  const std::size_t diagonal = image.columns + 1;
  std::vector<float> differences;
  for (std::size_t pixel = diagonal; pixel < image.pixels.size(); pixel += kStride) {
    differences.push_back(image.pixels[pixel] - image.pixels[pixel - diagonal]);
  }
  return robust_deviation(std::move(differences)) / std::sqrt(2.0F);
}

/// Judges a pixel's mean dark and response against those around it.
class Judge {
 public:
  Judge(const Image<float>& dark, const Image<float>& response, float usual_response)
      : dark_(dark),
        response_(response),
        usual_(usual_response),
        tolerance_(std::clamp(6 * scatter_between_neighbours(response) / usual_, 0.15F, 0.5F)),
        dark_tolerance_(std::max(8 * scatter_between_neighbours(dark), kHotDark * usual_)),
        near_(response, kSmallTile),
        wide_(response, wide_tile(response)),
        dark_range_(dark, wide_tile(dark)) {}

  Flaw flaw_at(int column, int row) const {
    const float response = response_.at(column, row);
    const bool high_dark = dark_.at(column, row) > dark_range_.high(column, row) + dark_tolerance_;
    if (response < kDeadResponse * usual_) return high_dark ? Flaw::stuck : Flaw::dead;
    // Small tiles follow the shading closely. Large ones see the clusters that fill a small one.
    const float wide_tolerance = std::max(tolerance_, 0.25F);
    const float low =
        std::max((1 - tolerance_) * near_.low(column, row), (1 - wide_tolerance) * wide_.low(column, row));
    const float high =
        std::min((1 + tolerance_) * near_.high(column, row), (1 + wide_tolerance) * wide_.high(column, row));
    if (high_dark || response > high) return Flaw::hot;
    return response < low ? Flaw::weak : Flaw::none;
  }

 private:
  static int wide_tile(const Image<float>& image) {
    return std::clamp(std::min(image.columns, image.rows) / 16, kSmallTile, kLargeTile);
  }

  const Image<float>&dark_, &response_;
  float usual_, tolerance_, dark_tolerance_;
  LocalRange near_, wide_, dark_range_;
};

Image<Flaw> find_flaws(const DetectorCalibration& panel, float usual_response) {
  const Judge judge(panel.darks.mean, panel.response, usual_response);
  Image<Flaw> flaws(panel.response.columns, panel.response.rows);
  tbb::parallel_for(0, flaws.rows, [&](int row) {
    for (int column = 0; column < flaws.columns; ++column) {
      Flaw& flaw = flaws.at(column, row);
      flaw = judge.flaw_at(column, row);
      if (flaw == Flaw::none) flaw = panel.darks.unsteady.at(column, row);
      if (flaw == Flaw::none) flaw = panel.flats.unsteady.at(column, row);
    }
  });
  const double good =
      static_cast<double>(std::ranges::count(flaws.pixels, Flaw::none)) / static_cast<double>(flaws.pixels.size());
  if (1 - good > kMostBad) {
    throw InputError("{:.0f}% of the pixels look bad: was the collimator open, and nothing in the beam?",
                     100 * (1 - good));
  }
  return flaws;
}

}  // namespace

Image<std::uint8_t> DetectorCalibration::bad_pixels() const {
  Image<std::uint8_t> map(flaws.columns, flaws.rows);
  std::ranges::transform(flaws.pixels, map.pixels.begin(), [](Flaw flaw) { return flaw == Flaw::none ? 0 : 255; });
  return map;
}

DetectorCalibration calibrate_detector(const Series& darks, const Series& flats, const Series& afterglow) {
  DetectorCalibration panel;
  panel.darks = average_darks(darks, lit_level(flats));
  panel.flats = average_flats(flats, panel.darks);
  // Such pixels are marked as bad below, and the search for others needs numbers to compare.
  for (Image<float>* mean : {&panel.darks.mean, &panel.flats.mean}) {
    std::ranges::replace_if(mean->pixels, [](float value) { return !std::isfinite(value); }, 0.0F);
  }
  panel.response = panel.flats.mean;
  std::ranges::transform(panel.flats.mean.pixels, panel.darks.mean.pixels, panel.response.pixels.begin(), std::minus());
  const float usual_response = median(panel.response.pixels);
  if (usual_response <= 5 * panel.darks.noise) {
    throw InputError(
        "most pixels of the flats are no brighter than the darks: was the tube on, and the collimator open?");
  }
  panel.flaws = find_flaws(panel, usual_response);
  panel.groups = group_defects(panel.flaws);
  if (afterglow.count > 0) panel.lag = calibrate_lag(afterglow, panel.darks, panel.flats);
  return panel;
}

}  // namespace conestream
