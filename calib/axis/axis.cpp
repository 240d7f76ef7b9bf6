#include "calib/axis/axis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "calib/axis/facing_views.hpp"
#include "calib/statistics.hpp"
#include "core/error.hpp"

namespace conestream {
namespace {

constexpr int kSearchPixels = 64, kFinestPixels = 640;
constexpr std::size_t kSearchPairs = 32, kMiddlePairs = 64, kFinestPairs = 160;
constexpr double kLargestOffset = 0.45;  // Of the panel's width.
constexpr double kLargestRollDeg = 8;    // From the configured one.
constexpr double kWorstMismatch = 0.8, kTellingGap = 0.02;
constexpr double kLargestOffsetError = 0.25, kLargestRollErrorDeg = 0.15;

/// The mismatch on a 3x3 grid of offsets and rolls around a guess, and the parabola through it.
class Bowl {
 public:
  struct Place {
    double offset, roll;  ///< In steps of the grid.
  };

  Bowl(FacingViews& views, const AxisGuess& middle)
      : middle_(middle), step_mm_(kStep * views.pixel_mm()), step_deg_(kStep * views.pixel_deg()) {
    std::vector<AxisGuess> guesses;
    for (const double roll : {-1, 0, 1}) {
      for (const double offset : {-1, 0, 1}) guesses.push_back(guess_at({offset, roll}));
    }
    mismatches_ = views.compare(middle, guesses);
  }

  AxisGuess guess_at(Place place) const {
    return {middle_.offset_mm + place.offset * step_mm_, middle_.roll_deg + place.roll * step_deg_, middle_.reversed};
  }

  /// Where the parabola is lowest, at most two steps away, without one group of pairs.
  Place bottom(int left_out = -1) const {
    const auto m = shares(left_out);
    const double by_offset = (m[5] - m[3]) / 2, by_roll = (m[7] - m[1]) / 2;
    const double oo = m[5] - 2 * m[4] + m[3], rr = m[7] - 2 * m[4] + m[1], ro = (m[8] - m[6] - m[2] + m[0]) / 4;
    const double determinant = oo * rr - ro * ro;
    if (oo <= 0 || determinant <= 0) {
      const auto lowest = std::div(static_cast<int>(std::ranges::min_element(m) - m.begin()), 3);
      return {lowest.rem - 1.0, lowest.quot - 1.0};
    }
    return {std::clamp((ro * by_roll - rr * by_offset) / determinant, -2.0, 2.0),
            std::clamp((ro * by_offset - oo * by_roll) / determinant, -2.0, 2.0)};
  }

  /// How much a step in roll shows, over a step in offset. It is 0 for an object that looks the same when rolled.
  double roll_leverage() const {
    const auto m = shares(-1);
    return (m[7] - 2 * m[4] + m[1]) / (m[5] - 2 * m[4] + m[3]);
  }

  /// By the jackknife, over groups of neighbouring views.
  AxisGuess standard_error() const {
    const Place all = bottom();
    std::vector<double> offsets, rolls;
    for (int group = 0; group < kGroups; ++group) {
      offsets.push_back(step_mm_ * (bottom(group).offset - all.offset));
      rolls.push_back(step_deg_ * (bottom(group).roll - all.roll));
    }
    return {std::sqrt(kGroups - 1) * root_mean_square(offsets), std::sqrt(kGroups - 1) * root_mean_square(rolls)};
  }

 private:
  static constexpr double kStep = 0.4;  // Pixels.
  static constexpr int kGroups = 8;

  std::array<double, 9> shares(int left_out) const {
    std::array<double, 9> result{};
    std::ranges::transform(mismatches_, result.begin(), [&](const std::vector<Mismatch>& pairs) {
      Mismatch sum;
      for (int pair = 0; pair < std::ssize(pairs); ++pair) {
        if (pair * kGroups / std::ssize(pairs) != left_out) sum = sum + pairs[pair];
      }
      return sum.share();
    });
    return result;
  }

  AxisGuess middle_;
  double step_mm_, step_deg_;
  std::vector<std::vector<Mismatch>> mismatches_;
};

AxisGuess turned_back(AxisGuess guess) {
  guess.reversed = !guess.reversed;
  return guess;
}

/// Tries every offset, roll and direction on thumbnails.
AxisGuess search(const Scan& scan) {
  FacingViews views(scan, binning_for(scan.setup.detector, kSearchPixels), kSearchPairs);
  const int offsets = static_cast<int>(kLargestOffset * UprightSize(scan.setup.detector).width / views.pixel_mm());
  const int rolls = static_cast<int>(std::ceil(kLargestRollDeg / views.pixel_deg()));
  AxisGuess best;
  double least = 2;
  for (int offset = -offsets; offset <= offsets; ++offset) {
    for (int roll = -rolls; roll <= rolls; ++roll) {
      for (const bool reversed : {false, true}) {
        const AxisGuess guess{offset * views.pixel_mm(),
                              scan.setup.geometry.circle->roll_deg + roll * views.pixel_deg(), reversed};
        if (const double mismatch = views.mismatch(guess); mismatch < least) least = mismatch, best = guess;
      }
    }
  }
  return best;
}

/// Walks downhill until the bottom lies inside the bowl. The configured direction stands unless the data objects.
Bowl descend(FacingViews& views, AxisGuess guess) {
  constexpr int kMostSteps = 8;
  guess.reversed = false;
  guess.reversed = views.mismatch(turned_back(guess)) < views.mismatch(guess) - kTellingGap;
  for (int step = 1;; ++step) {
    Bowl bowl(views, guess);
    const Bowl::Place bottom = bowl.bottom();
    if (std::max(std::abs(bottom.offset), std::abs(bottom.roll)) < 0.5 || step == kMostSteps) return bowl;
    guess = bowl.guess_at(bottom);
  }
}

MismatchCurve curve(FacingViews& views, const AxisGuess& best, double AxisGuess::* parameter, double pixel) {
  MismatchCurve result;
  for (const double pixels : {-6.0, -4.0, -2.5, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.5, 4.0, 6.0}) {
    AxisGuess guess = best;
    result.at.push_back(guess.*parameter += pixels * pixel);
    result.mismatch.push_back(views.mismatch(guess));
  }
  return result;
}

void check(const AxisCalibration& fit, const Bowl& bowl, bool reversed, double pitch_mm) {
  if (fit.mismatch > kWorstMismatch) {
    throw InputError(
        "facing views agree under no offset and roll (mismatch {:.2f}, limit {}): the object is featureless, it moved, "
        "or the angles or detector.transpose are wrong",
        fit.mismatch, kWorstMismatch);
  }
  if (reversed) {
    throw InputError(
        "the direction of rotation is backwards: the mismatch is {:.2f} as configured and {:.2f} reversed. Negate the "
        "angles (geometry.step_deg) or, if the pictures are mirrored, switch detector.flip_columns",
        fit.mismatch_reversed, fit.mismatch);
  }
  if (!(bowl.roll_leverage() > 0.01) || fit.offset_error_mm > kLargestOffsetError * pitch_mm ||
      fit.roll_error_deg > kLargestRollErrorDeg) {
    throw InputError(
        "the object is too featureless to fix the offset and the roll: scan one with sharp detail above and below the "
        "middle");
  }
}

}  // namespace

AxisCalibration calibrate_axis(const Scan& scan) {
  const Detector& detector = scan.setup.detector;
  if (!scan.setup.geometry.circle) {
    throw InputError(
        "the geometry gives a pose for each view, so it has no offset_mm or roll_deg to fit: give a circle");
  }
  const Circle configured = *scan.setup.geometry.circle;
  AxisGuess best = search(scan);
  const int finest = binning_for(detector, kFinestPixels);
  for (int binning = binning_for(detector, kSearchPixels) / 2; binning > finest; binning /= 2) {
    FacingViews views(scan, binning, kMiddlePairs);
    const Bowl bowl = descend(views, best);
    best = bowl.guess_at(bowl.bottom());
  }
  FacingViews views(scan, finest, kFinestPairs);
  const Bowl bowl = descend(views, best);
  best = bowl.guess_at(bowl.bottom());

  AxisCalibration fit{.circle = configured,
                      .offset_error_mm = bowl.standard_error().offset_mm,
                      .roll_error_deg = bowl.standard_error().roll_deg,
                      .mismatch_before = views.mismatch({configured.offset_mm[0], configured.roll_deg}),
                      .mismatch = views.mismatch(best),
                      .mismatch_reversed = views.mismatch(turned_back(best))};
  fit.circle.offset_mm[0] = best.offset_mm;
  fit.circle.roll_deg = best.roll_deg;
  fit.direction_confirmed = fit.mismatch_reversed > fit.mismatch + kTellingGap;
  check(fit, bowl, best.reversed, UprightSize(detector).pitch);

  FacingViews few(scan, finest, kSearchPairs);
  fit.by_offset = curve(few, best, &AxisGuess::offset_mm, few.pixel_mm());
  fit.by_roll = curve(few, best, &AxisGuess::roll_deg, few.pixel_deg());
  return fit;
}

}  // namespace conestream
