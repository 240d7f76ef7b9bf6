#include "calib/axis/axis.hpp"

#include <utility>

#include "calib/axis/axis_search.hpp"
#include "calib/axis/parallel_axis.hpp"
#include "core/error.hpp"

namespace conestream {
namespace {

void check(const AxisFinding& found) {
  if (found.direction == Direction::reversed) {
    const double ratio = 1 / found.direction_ratio;
    throw InputError(
        "the direction of rotation is backwards: facing views disagree {:.2f} times as much as they do with it "
        "reversed. Negate the angles (geometry.step_deg) or, if the pictures are mirrored, switch "
        "detector.flip_columns{}",
        ratio,
        ratio < kDecisiveRatio ? ". A step of the wrong size can give so small a ratio too: check that first" : "");
  }
  if (found.estimate.mismatch > kWorstMismatch) {
    throw InputError(
        "facing views agree under no offset and roll (mismatch {:.2f}, limit {}): the object is featureless, it moved, "
        "or the angles or detector.transpose are wrong",
        found.estimate.mismatch, kWorstMismatch);
  }
  if (!found.fixes_offset || !found.fixes_roll) {
    throw InputError(
        "the object is too featureless or too regular to fix the offset and the roll: scan one with sharp detail off "
        "the axis, above and below the middle. If it has that, check the angles' step and detector.transpose");
  }
}

MismatchCurve curve(FacingViews& views, const AxisGuess& best, double AxisGuess::* parameter, double pixel) {
  MismatchCurve result;
  std::vector<AxisGuess> guesses;
  for (const double pixels : {-6.0, -4.0, -2.5, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.5, 4.0, 6.0}) {
    result.at.push_back(guesses.emplace_back(best).*parameter += pixels * pixel);
  }
  result.mismatch = views.mismatches(guesses);
  return result;
}

}  // namespace

AxisCalibration calibrate_axis(const RecordedScan& scan) {
  const Setup& setup = scan.setup;
  if (!setup.geometry.circle) {
    throw InputError(
        "the geometry gives a pose for each view, so it has no offset_mm or roll_deg to fit: give a circle");
  }
  if (needs_mirrored_views(setup)) return calibrate_parallel_axis(scan);
  constexpr double kLargestRollDeg = 8;
  FacingScan facing(scan);
  const AxisFinding found = find_axis(facing, kLargestRollDeg);
  check(found);
  const AxisEstimate& estimate = found.estimate;
  Circle circle = *setup.geometry.circle;
  const AxisGuess configured{std::exchange(circle.offset_mm[0], estimate.guess.offset_mm),
                             std::exchange(circle.roll_deg, estimate.guess.roll_deg)};
  check_reconstructible(setup, circular_geometry(circle, setup.geometry.angles_deg, setup.detector));

  constexpr std::size_t kCurvePairs = 24;
  FacingViews views(facing, estimate.binning, kCurvePairs);
  return {.circle = circle,
          .offset_error_mm = estimate.error.offset_mm,
          .roll_error_deg = estimate.error.roll_deg,
          .mismatch_before = views.mismatch(configured),
          .mismatch = estimate.mismatch,
          .direction_ratio = found.direction_ratio,
          .direction_confirmed = found.direction == Direction::as_stated,
          .by_offset = curve(views, estimate.guess, &AxisGuess::offset_mm, views.pixel_mm()),
          .by_roll = curve(views, estimate.guess, &AxisGuess::roll_deg, views.pixel_deg())};
}

}  // namespace conestream
