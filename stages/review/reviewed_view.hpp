#pragma once

#include <optional>
#include <span>

#include "stages/survey/frame_survey.hpp"

/// What can be known of a scan only from all its frames together. Views come in the order of their numbers, so nothing
/// here depends on the order in which they arrived.
namespace conestream {

/// Open fields whose shares of the panel differ by less are the same field.
constexpr float kSameOpenShare = 0.02F;

struct ReviewedView {
  int view = 0;
  double angle_deg = 0;        ///< The source's.
  std::optional<double> dose;  ///< As stated.
  const FrameSurvey* survey = nullptr;
  float log_dose = 0;  ///< The survey's, until the doses are settled.

  /// The line integral of the brightest part, which is 0 for air.
  float least_integral() const { return survey->highlight.darkness + log_dose; }
};

/// The turn from one view to the other, the short way round.
inline double degrees_between(const ReviewedView& one, const ReviewedView& other) {
  const double turn = std::abs(other.angle_deg - one.angle_deg);
  return turn <= 180 ? turn : std::abs(std::remainder(turn, 360.0));
}

/// By how much each cell changes from one view to another, less the change of the whole, which a dose also makes.
std::array<float, Sketch::kCells> shadow_changes(const ReviewedView& from, const ReviewedView& to);

/// The share of the views that pass a test.
template <class Test>
double share_of(std::span<const ReviewedView> views, const Test& test) {
  double count = 0;
  for (const ReviewedView& view : views) count += test(view) ? 1 : 0;
  return count / static_cast<double>(views.size());
}

}  // namespace conestream
