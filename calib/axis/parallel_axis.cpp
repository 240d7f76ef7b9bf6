#include "calib/axis/parallel_axis.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "calib/axis/facing_scan.hpp"
#include "core/error.hpp"

namespace conestream {
namespace {

constexpr int kMirroredRows = 16;
constexpr std::size_t kMirroredPairs = 6;
constexpr double kWidestShortfallDeg = 10, kWorstMirrorMismatch = 0.5;

struct MirroredPair {
  int first = 0, second = 0;
  double shortfall_deg = 0;  ///< By which they are less than half a turn apart.
};

std::vector<MirroredPair> nearest_to_facing(const std::vector<double>& angles) {
  std::vector<MirroredPair> pairs;
  for (int first = 0; first < std::ssize(angles); ++first) {
    for (int second = 0; second < std::ssize(angles); ++second) {
      const double shortfall = 180 - (angles[second] - angles[first]);
      if (std::abs(shortfall) > kWidestShortfallDeg) continue;
      if (pairs.size() == kMirroredPairs && std::abs(shortfall) >= std::abs(pairs.back().shortfall_deg)) continue;
      pairs.push_back({first, second, shortfall});
      std::ranges::stable_sort(pairs, {}, [](const MirroredPair& pair) { return std::abs(pair.shortfall_deg); });
      pairs.resize(std::min(pairs.size(), kMirroredPairs));
    }
  }
  if (pairs.empty()) throw InputError("no two views face each other: finding the axis needs an arc of 180 degrees");
  return pairs;
}

/// Some rows of the upright picture, without its roll.
Image<float> level_rows(const Projections& projections, int view, const Setup& setup) {
  const UprightSize size(setup.detector);
  const Panel panel =
      projections.panel(pose_on(*setup.geometry.circle, 0, setup.detector.pixel_mm, setup.detector.orientation));
  const Image<float> picture = projections.at(view);
  Image<float> rows(static_cast<int>(std::lround(size.width / size.pitch)), kMirroredRows);
  for (int row = 0; row < rows.rows; ++row) {
    for (int column = 0; column < rows.columns; ++column) {
      const Vec3 from_center{(column - (rows.columns - 1) / 2.0) * size.pitch, 0,
                             ((row + 0.5) / rows.rows - 0.5) * size.height};
      const auto [x, y] = panel.pose.project(panel.pose.center + from_center, panel.columns, panel.rows);
      rows.at(column, row) = picture.at(std::clamp<int>(std::lround(x), 0, picture.columns - 1),
                                        std::clamp<int>(std::lround(y), 0, picture.rows - 1));
    }
  }
  return rows;
}

/// 0 if the two agree where they overlap, and 1 if they are unrelated. The axis lies half of `shift` to the left of the
/// middle, which makes that the detector's offset in pixels.
double mirror_mismatch(const Image<float>& one, const Image<float>& other, int shift) {
  const int last = one.columns - 1, from = std::max(0, -shift), to = std::min(last, last - shift);
  double differences = 0, variations = 0;
  for (int row = 0; row < one.rows; ++row) {
    double sum = 0, squares = 0;
    for (int column = from; column <= to; ++column) {
      const double here = one.at(column, row), there = other.at(last - shift - column, row);
      differences += (here - there) * (here - there);
      sum += here + there;
      squares += here * here + there * there;
    }
    variations += squares - sum * sum / (2 * (to - from + 1));
  }
  return variations > 0 ? std::min(differences / variations, 1.0) : 1;
}

/// The mismatches of one pair at all shifts that leave a tenth of the width in common.
class MirrorCurve {
 public:
  MirrorCurve(const Image<float>& one, const Image<float>& other)
      : width_(one.columns), reach_(one.columns * 9 / 10), mismatches_(2 * reach_ + 1) {
    tbb::parallel_for(-reach_, reach_ + 1,
                      [&](int shift) { mismatches_[shift + reach_] = mirror_mismatch(one, other, shift); });
  }

  double at(double offset_pixels) const {
    return mismatches_[std::clamp<int>(std::lround(2 * offset_pixels), -reach_, reach_) + reach_];
  }

  /// A narrow strip can agree by chance, so its mismatch counts as larger.
  double best_offset_pixels() const {
    const auto cost = [&](int shift) { return (at(shift / 2.0) + 0.01) * width_ / (width_ - std::abs(shift)); };
    int best = 0;
    for (int shift = -reach_; shift <= reach_; ++shift) best = cost(shift) < cost(best) ? shift : best;
    while (at((best - 1) / 2.0) < at(best / 2.0)) --best;
    while (at((best + 1) / 2.0) < at(best / 2.0)) ++best;
    const double before = at((best - 1) / 2.0), middle = at(best / 2.0), after = at((best + 1) / 2.0);
    const double bend = before - 2 * middle + after;
    return (best + (bend > 0 ? (before - after) / (2 * bend) : 0)) / 2;
  }

 private:
  int width_, reach_;
  std::vector<double> mismatches_;
};

struct Intercept {
  double value, error;
};

/// Over the shortfall the object's shadow moves on, which shifts each pair's offset. A straight line takes that out.
Intercept offset_without_shortfall(const std::vector<MirroredPair>& pairs, const std::vector<double>& offsets) {
  const auto count = static_cast<double>(pairs.size());
  double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    mean_x += pairs[index].shortfall_deg / count;
    mean_y += offsets[index] / count;
  }
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const double x = pairs[index].shortfall_deg - mean_x, y = offsets[index] - mean_y;
    xx += x * x;
    xy += x * y;
    yy += y * y;
  }
  const bool has_slope = xx > 0.1 * mean_x * mean_x + 1e-6;
  const double slope = has_slope ? xy / xx : 0, variance = std::max(yy - slope * xy, 0.0) / std::max(count - 2, 1.0);
  return {mean_y - slope * mean_x, std::sqrt(variance * (1 / count + (has_slope ? mean_x * mean_x / xx : 0)))};
}

}  // namespace

bool needs_mirrored_views(const Setup& setup) {
  constexpr double kWidestParallelFan = 1e-3, kHalfTurnAndALittleDeg = 200;
  const UprightSize size(setup.detector);
  const auto [least, most] = std::ranges::minmax(setup.geometry.angles_deg);
  return size.width < kWidestParallelFan * setup.geometry.circle->source_to_detector_mm &&
         (most - least < kHalfTurnAndALittleDeg ||
          std::min(setup.detector.columns, setup.detector.rows) < kMirroredRows);
}

AxisCalibration calibrate_parallel_axis(const RecordedScan& scan) {
  const Setup& setup = scan.setup;
  const Projections projections(scan, 1);
  const std::vector<MirroredPair> pairs = nearest_to_facing(setup.geometry.angles_deg);
  std::vector<MirrorCurve> curves;
  std::vector<double> offsets;
  for (const MirroredPair& pair : pairs) {
    curves.emplace_back(level_rows(projections, pair.first, setup), level_rows(projections, pair.second, setup));
    offsets.push_back(curves.back().best_offset_pixels());
  }
  const auto [offset, error] = offset_without_shortfall(pairs, offsets);
  const double pitch = UprightSize(setup.detector).pitch;
  AxisCalibration fit{.circle = *setup.geometry.circle, .offset_error_mm = error * pitch, .is_parallel = true};
  fit.mismatch = curves[0].at(offset);
  fit.mismatch_before = curves[0].at(fit.circle.offset_mm[0] / pitch);
  if (fit.mismatch > kWorstMirrorMismatch || error > 1) {
    throw InputError(
        "views half a turn apart are mirror images about no one axis (mismatch {:.2f}, standard error {:.1f} pixels): "
        "the object is featureless, it moved, or the angles or detector.transpose are wrong",
        fit.mismatch, error);
  }
  fit.circle.offset_mm[0] = offset * pitch;
  for (int half_pixels = -12; half_pixels <= 12; ++half_pixels) {
    const double pixels = (std::round(2 * offset) + half_pixels) / 2;
    fit.by_offset.at.push_back(pixels * pitch);
    fit.by_offset.mismatch.push_back(curves[0].at(pixels));
  }
  check_reconstructible(setup, circular_geometry(fit.circle, setup.geometry.angles_deg, setup.detector));
  return fit;
}

}  // namespace conestream
