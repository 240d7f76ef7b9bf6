#include "calib/detector/detector.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "calib/detector/local_range.hpp"
#include "calib/statistics.hpp"
#include "core/error.hpp"

namespace conestream {
namespace {

constexpr int kSmallTile = 8, kLargeTile = 48;
constexpr float kDeadResponse = 0.1F;  // Of the usual one.
constexpr float kHotDark = 0.1F;       // Above its neighbours', as a share of the usual response.
constexpr double kMostSaturated = 0.005, kMostBad = 0.3;

void check_order(double dark_level, double flat_level) {
  const double least_signal = 0.02 * std::abs(dark_level);
  if (flat_level < dark_level - least_signal) {
    throw InputError("the flats (mean {:.6g}) are darker than the darks (mean {:.6g}): are they swapped?", flat_level,
                     dark_level);
  }
  if (flat_level <= dark_level + least_signal) {
    throw InputError(
        "the flats (mean {:.6g}) are no brighter than the darks (mean {:.6g}): was the tube on for the flats alone?",
        flat_level, dark_level);
  }
}

/// A saturated pixel reaches the same ceiling as many others, or has lost the noise that it shows in the dark.
void check_saturation(const SeriesAverage& darks, const SeriesAverage& flats, float usual_response) {
  constexpr int kFramesToShowNoise = 4;
  std::vector<float> peaks;
  std::size_t frozen = 0;
  for (std::size_t pixel = 0; pixel < flats.mean.pixels.size(); ++pixel) {
    if (flats.mean.pixels[pixel] - darks.mean.pixels[pixel] < kDeadResponse * usual_response) continue;
    peaks.push_back(flats.most.pixels[pixel]);
    frozen += flats.frames_used() >= kFramesToShowNoise && flats.least.pixels[pixel] == flats.most.pixels[pixel] &&
              darks.least.pixels[pixel] != darks.most.pixels[pixel];
  }
  const float ceiling = quantile(peaks, 1);
  const std::size_t saturated = std::max<std::size_t>(frozen, std::ranges::count(peaks, ceiling));
  const double share = static_cast<double>(saturated) / static_cast<double>(peaks.size());
  if (saturated > 1 && share > kMostSaturated) {
    throw InputError(
        "the flats are saturated: {:.1f}% of the pixels are clipped, and the highest value is {:g}. Lower the exposure",
        100 * share, ceiling);
  }
}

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

DetectorCalibration calibrate_detector(const Series& darks, const Series& flats) {
  const Frame first = darks.frame(0);
  const std::vector<double> dark_levels = frame_levels(darks, first), flat_levels = frame_levels(flats, first);
  check_order(median(dark_levels), median(flat_levels));

  DetectorCalibration panel;
  panel.darks = average_series(darks, dark_levels);
  panel.flats = average_series(flats, flat_levels, &panel.darks);
  panel.response = panel.flats.mean;
  std::ranges::transform(panel.flats.mean.pixels, panel.darks.mean.pixels, panel.response.pixels.begin(), std::minus());
  const float usual_response = median(panel.response.pixels);
  if (usual_response <= 5 * panel.darks.noise) {
    throw InputError(
        "most pixels of the flats are no brighter than the darks: was the tube on, and the collimator open?");
  }
  check_saturation(panel.darks, panel.flats, usual_response);
  panel.flaws = find_flaws(panel, usual_response);
  panel.groups = group_defects(panel.flaws);
  return panel;
}

}  // namespace conestream
