#include "calib/axis/settle.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "calib/axis/axis_search.hpp"
#include "calib/axis/parallel_axis.hpp"
#include "core/error.hpp"

namespace conestream {
namespace {

constexpr std::size_t kSettlingPairs = 48;

/// By how many of the panel's own pixels a change of the roll moves its edge.
double edge_pixels(const FacingViews& views, double change_deg) {
  return std::abs(change_deg) / views.pixel_deg() * views.binning();
}

/// The best offset at the guess's own roll. An object that does not show the roll lets the two wander together.
AxisGuess with_best_offset(FacingViews& views, AxisGuess guess) {
  constexpr int kMostSteps = 12;
  const double step_mm = 0.4 * views.pixel_mm();
  for (int step = 0; step < kMostSteps; ++step) {
    std::vector<AxisGuess> guesses(3, guess);
    guesses.front().offset_mm -= step_mm;
    guesses.back().offset_mm += step_mm;
    const std::vector<double> mismatch = views.mismatches(guesses);
    const double slope = (mismatch[2] - mismatch[0]) / 2, bend = mismatch[0] - 2 * mismatch[1] + mismatch[2];
    const double move = bend > 0 ? std::clamp(-slope / bend, -2.0, 2.0) : -std::copysign(2.0, slope);
    guess.offset_mm += move * step_mm;
    if (std::abs(move) < 0.5) break;
  }
  return guess;
}

/// Makers do not say whether they count rows from the top. The wrong sign tilts the axis towards the beam.
AxisGuess with_likelier_drop(FacingViews& views, const AxisGuess& guess, double stated_down_mm, Findings& findings) {
  AxisGuess other = guess;
  other.drop_mm = -2 * stated_down_mm;
  const Contest contest = compare_guesses(views, guess, other);
  if (!contest.is_telling || contest.ratio > 1) return guess;
  findings.add(
      Severity::correction, "vertical_offset_negated",
      fmt::format("the frames show that the vertical offset has the other sign: it is {:.4g} mm", -stated_down_mm));
  return descend(views, other).guess;
}

/// Whether a change of the roll is more than the quarter of a pixel that sampling alone can give.
bool shows_roll(const FacingViews& views, const AxisFinding& found, double change_deg) {
  double pixels = edge_pixels(views, change_deg);
  // The views of a round object are all alike and their errors add up, so its own detail must move by that much.
  if (found.direction == Direction::unknown) pixels *= std::sqrt(std::max(found.estimate.roll_leverage, 0.0));
  return found.fixes_roll && pixels > 0.25;
}

void report_direction(const AxisFinding& found, bool is_circle, Findings& findings) {
  if (found.direction == Direction::unknown) {
    findings.add(Severity::warning, "direction_assumed",
                 "the object has too little detail off the axis to show the direction of rotation, so it is the "
                 "maker's usual one");
    return;
  }
  const char* const verdict =
      found.direction == Direction::as_stated ? "confirm the direction of rotation"
      : is_circle ? "show that the direction of rotation is the other one, so the angles are negated"
                  : "show that they are mirrored against the stated direction, so their columns are flipped";
  findings.add(Severity::correction, "direction_from_frames",
               fmt::format("the frames {}: facing views disagree {:.2f} times as much the other way", verdict,
                           std::max(found.direction_ratio, 1 / found.direction_ratio)));
}

Setup left_as_stated(const RecordedScan& scan, std::string_view cause, Findings& findings) {
  findings.add(Severity::warning, "axis_assumed",
               fmt::format("the frames settle neither the direction of rotation nor the axis's offset, because {}. "
                           "Both are as described: look for doubled edges in the volume",
                           cause));
  return scan.setup;
}

/// In a parallel beam, the other direction gives the mirror image, so only the offset can be settled.
Setup settle_parallel_axis(const RecordedScan& scan, Findings& findings) {
  try {
    const Circle circle = calibrate_parallel_axis(scan).circle;
    findings.add(Severity::correction, "offset_from_frames",
                 fmt::format("the frames settle the axis's offset: {:.2f} pixels. A parallel beam does not show the "
                             "direction of rotation",
                             circle.offset_mm[0] / UprightSize(scan.setup.detector).pitch));
    return AxisModel(scan.setup).setup_with({circle.offset_mm[0], circle.roll_deg});
  } catch (const InputError& error) {
    return left_as_stated(scan, error.what(), findings);
  }
}

}  // namespace

Setup settle_axis(const RecordedScan& scan, OffsetOf offset_of, Findings& findings) {
  if (scan.setup.geometry.circle && needs_mirrored_views(scan.setup)) return settle_parallel_axis(scan, findings);
  FacingScan facing(scan, offset_of);
  if (!facing.has_pairs()) return left_as_stated(scan, "no two views face each other", findings);
  // A maker aligns the panel to well under a degree, and the descent reaches that from the stated roll.
  const AxisFinding found = find_axis(facing, 0);
  const AxisEstimate& estimate = found.estimate;
  if (estimate.mismatch > kWorstMismatch) {
    return left_as_stated(scan, "facing views agree under none: the object is featureless, or it moved", findings);
  }
  FacingViews views(facing, estimate.binning, kSettlingPairs);
  const AxisGuess& stated = views.model().stated();
  const double pitch_mm = views.size().pitch;
  // A rough offset is still better than a stated one that it rules out.
  const bool rules_out_stated =
      !estimate.has_rival && std::abs(estimate.guess.offset_mm - stated.offset_mm) > 4 * estimate.error.offset_mm;
  if (!found.fixes_offset && !rules_out_stated && found.direction == Direction::unknown) {
    return left_as_stated(scan, "the object is too featureless or too regular", findings);
  }
  report_direction(found, scan.setup.geometry.circle.has_value(), findings);

  AxisGuess guess = estimate.guess;
  const double down_mm = scan.setup.geometry.circle ? scan.setup.geometry.circle->offset_mm[1] : 0;
  if (std::abs(down_mm) > pitch_mm) guess = with_likelier_drop(views, guess, down_mm, findings);
  const bool takes_roll = shows_roll(views, found, guess.roll_deg - stated.roll_deg);
  if (!takes_roll) {
    constexpr double kHarmlessPixels = 0.1;  // So small a roll cannot have drawn the offset along with it.
    const double dropped_deg = std::exchange(guess.roll_deg, stated.roll_deg) - stated.roll_deg;
    if (edge_pixels(views, dropped_deg) > kHarmlessPixels) guess = with_best_offset(views, guess);
  }
  // Digits beyond these are noise.
  guess.offset_mm = std::round(guess.offset_mm * 1e5) / 1e5;
  if (takes_roll) guess.roll_deg = std::round(guess.roll_deg * 1e4) / 1e4;
  findings.add(
      found.fixes_offset ? Severity::correction : Severity::warning, "offset_from_frames",
      fmt::format(
          "the frames {} the axis's offset: {:.2f} pixels, with a standard error of {:.2f}, where "
          "{:.2f} were described{}",
          found.fixes_offset ? "settle" : "only roughly show", guess.offset_mm / pitch_mm,
          estimate.error.offset_mm / pitch_mm, stated.offset_mm / pitch_mm,
          takes_roll ? fmt::format("; the roll differs by {:.3f} degrees", guess.roll_deg - stated.roll_deg) : ""));
  return views.model().setup_with(guess);
}

}  // namespace conestream
