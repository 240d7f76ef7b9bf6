#include "calib/axis/facing_scan.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace conestream {
namespace {

constexpr int kMostViews = 1000, kThumbnailPixels = 64, kFinestPixels = 640;

/// The widest angle from the central ray at which both views of a pair still see well around the line between them.
/// It changes in steps, so that like guesses use the same pairs.
double usable_fan_deg(const UprightSize& size, double offset_mm, const AxisModel& model) {
  const double short_side = std::max(1 - 2 * std::abs(offset_mm) / size.width, 0.0);
  const double stepped = std::exp2(std::round(4 * std::log2(short_side)) / 4);
  return degrees(std::atan(0.8 * stepped * size.width / 2 / model.source_to_detector_mm()));
}

/// The factors are 2^32 over the plastic number and over its square. With them, the points whose rank is below any
/// bound lie evenly over the plane. The angles play no part, so the direction in which they are stated cannot change
/// which pairs are used, nor the verdict on that direction.
std::uint32_t rank_of(std::uint32_t first, std::uint32_t second) { return first * 0xC13FA9A9 + second * 0x91E10DA6; }

std::vector<ViewPair> ranked_pairs(const AxisModel& model, const UprightSize& size) {
  std::vector<double> angles = model.angles_deg();
  for (double& angle : angles) angle = std::remainder(angle, 360);
  const double widest = usable_fan_deg(size, 0, model);
  const int views = static_cast<int>(angles.size()), stride = (views + kMostViews - 1) / kMostViews;
  std::vector<ViewPair> pairs;
  for (int first = 0; first < views; first += stride) {
    for (int second = first + stride; second < views; second += stride) {
      const double fan_deg = std::abs(std::abs(angles[second] - angles[first]) - 180) / 2;
      if (fan_deg < widest) pairs.push_back({first, second, fan_deg, rank_of(first / stride, second / stride)});
    }
  }
  std::ranges::sort(pairs, {}, &ViewPair::rank);
  return pairs;
}

/// All are multiples of the last, so that they can be made from it.
std::vector<int> binnings_for(const Detector& detector) {
  const int finest = binning_for(detector, kFinestPixels);
  std::vector<int> binnings;
  for (int factor = binning_for(detector, kThumbnailPixels) / finest; factor > 0; factor /= 2)
    binnings.push_back(factor * finest);
  return binnings;
}

}  // namespace

UprightSize::UprightSize(const Detector& detector)
    : pitch(detector.pixel_mm[detector.orientation.transpose ? 1 : 0]),
      width(detector.columns * detector.pixel_mm[0]),
      height(detector.rows * detector.pixel_mm[1]) {
  if (detector.orientation.transpose) std::swap(width, height);
}

FacingScan::FacingScan(const RecordedScan& scan, OffsetOf offset_of)
    : detector_(scan.setup.detector),
      model_(scan.setup, offset_of),
      size_(detector_),
      binnings_(binnings_for(detector_)),
      projections_(scan, binnings_.back()),
      pairs_(ranked_pairs(model_, size_)),
      pictures_(scan.setup.geometry.views()) {}

std::vector<ViewPair> FacingScan::pairs_at(double offset_mm, std::size_t most) const {
  const double widest = usable_fan_deg(size_, offset_mm, model_);
  std::vector<ViewPair> chosen;
  for (auto pair = pairs_.begin(); pair != pairs_.end() && chosen.size() < most; ++pair) {
    if (pair->fan_deg < widest) chosen.push_back(*pair);
  }
  std::ranges::sort(chosen, {}, [](const ViewPair& pair) { return std::tuple(pair.first, pair.second); });
  return chosen;
}

void FacingScan::read(const std::vector<ViewPair>& pairs) {
  std::vector<bool> is_needed(pictures_.size());
  for (const ViewPair& pair : pairs) is_needed[pair.first] = is_needed[pair.second] = true;
  std::vector<int> unread, factors = binnings_;
  for (int view = 0; view < std::ssize(pictures_); ++view) {
    if (is_needed[view] && pictures_[view].empty()) unread.push_back(view);
  }
  for (int& factor : factors) factor /= binnings_.back();
  tbb::parallel_for(std::size_t{0}, unread.size(), [&](std::size_t index) {
    const int view = unread[index];
    pictures_[view] = binned_views(projections_.at(view), factors, detector_.values == Values::intensity);
  });
}

const SmoothView& FacingScan::picture(int view, int binning) const {
  return pictures_[view].at(std::ranges::find(binnings_, binning) - binnings_.begin());
}

}  // namespace conestream
