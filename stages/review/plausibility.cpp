#include "stages/review/plausibility.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr const char* kLoggedAdvice = "frames that are already logged need detector.values: line_integrals";

/// By how much the middle is brighter than the brighter end, across the axis.
float hollowness(const Sketch& sketch, bool is_transposed) {
  constexpr int kSide = Sketch::kSide, kFirst = (kSide / 2 - 1) * (kSide + 1);
  const std::array<float, Sketch::kCells>& cells = sketch.cells;
  const float middle = (cells[kFirst] + cells[kFirst + 1] + cells[kFirst + kSide] + cells[kFirst + kSide + 1]) / 4;
  const int side = is_transposed ? 2 : 0;
  return std::min(sketch.rims[side], sketch.rims[side + 1]) - middle;
}

/// In a negative, air is black and passes for blades. But it lies below the dark level, or follows the body's outline.
bool has_black_air(std::span<const ReviewedView> views) {
  constexpr float kBelowDark = -0.005F, kBlack = 0.002F, kMoving = 0.05F;
  constexpr float kThickBody = 3;  // Behind one, real blades are black too, and are missed in some views.
  if (share_of(views, [](const ReviewedView& view) { return view.survey->sketch.shade < kBelowDark; }) > 0.5)
    return true;
  const auto is_black = [](const ReviewedView& view) {
    return view.survey->sketch.shade < kBlack && view.survey->sketch.mean < kThickBody && !view.survey->sees_air();
  };
  if (share_of(views, is_black) < 0.5) return false;
  // Blades that really move stay in one place for a while. An outline passes through all sizes.
  std::vector<float> shares;
  shares.reserve(views.size());
  for (const ReviewedView& view : views) shares.push_back(view.survey->open_share);
  const float usual = median(shares);
  return usual - quantile(shares, 0.15) > kMoving / 2 && quantile(shares, 0.85) - usual > kMoving / 2;
}

float total_change(const ReviewedView& from, const ReviewedView& to) {
  const auto cells = shadow_changes(from, to);
  return std::accumulate(cells.begin(), cells.end(), 0.0F);
}

/// Whether much of the shadow changes by more than a turn through that angle could change it.
bool jumps(const ReviewedView& from, const ReviewedView& to) {
  constexpr float kLeastJump = 0.15F, kPerDegree = 0.04F, kUsualDarkness = 5;
  const FrameSurvey &before = *from.survey, &after = *to.survey;
  if (std::abs(before.open_share - after.open_share) > kSameOpenShare) return false;
  const float scale = std::max((before.sketch.mean + from.log_dose) / kUsualDarkness, 1.0F);
  const float limit = scale * (kLeastJump + kPerDegree * static_cast<float>(degrees_between(from, to))) +
                      10 * before.sketch.starved_share + before.highlight.noise;
  return std::ranges::count_if(shadow_changes(from, to), [&](float change) { return change > limit; }) >
         Sketch::kCells / 3;
}

/// The views' places, in the order of their angles around the turn.
std::vector<int> by_angle(std::span<const ReviewedView> views) {
  std::vector<double> angles;
  angles.reserve(views.size());
  for (const ReviewedView& view : views) angles.push_back(view.angle_deg - 360 * std::floor(view.angle_deg / 360));
  std::vector<int> order(views.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int index) { return angles[index]; });
  return order;
}

/// Angles in a finer unit than degrees wrap round many times, so views far apart in the scan get neighbouring angles.
/// They then differ much as any two views do, although the scan itself runs smoothly.
bool has_angles_in_another_unit(std::span<const ReviewedView> views, const std::vector<int>& order) {
  constexpr int kFewestPairs = 8;
  constexpr float kLeastChange = 0.01F;
  const int count = static_cast<int>(views.size());
  float by_angles = 0, by_numbers = 0, far_apart = 0;
  int pairs = 0;
  for (int place = 1; place < count; ++place) {
    const int one = order[place - 1], other = order[place], next = one + 1 < count ? one + 1 : one - 1;
    if (std::abs(one - other) <= 3) continue;
    if (degrees_between(views[one], views[other]) > 1.5 * std::abs(views[next].angle_deg - views[one].angle_deg))
      continue;
    by_angles += total_change(views[one], views[other]);
    by_numbers += total_change(views[one], views[next]);
    far_apart += total_change(views[one], views[(one + count / 8 + place * 7 % (count / 4 + 1)) % count]);
    ++pairs;
  }
  return pairs >= kFewestPairs && by_angles > 1.5F * by_numbers && by_angles > 0.35F * far_apart &&
         by_angles > kLeastChange * static_cast<float>(pairs);
}

}  // namespace

void judge_values(std::span<const ReviewedView> views, bool is_transposed, Findings& findings) {
  constexpr float kHollow = 0.25F, kNegative = -0.25F, kNoShadow = 0.1F;
  double starved = 0;
  for (const ReviewedView& view : views)
    starved += view.survey->sketch.starved_share / static_cast<double>(views.size());
  const auto share_with = [&](const auto& test) { return share_of(views, test); };

  if (has_black_air(views)) {
    findings.add(Severity::failed, "inverted_frames",
                 fmt::format("the frames are black around the object, like negatives: {}", kLoggedAdvice));
  } else if (share_with([&](const auto& view) { return hollowness(view.survey->sketch, is_transposed) > kHollow; }) >
             0.9) {
    // Only a pipe that is wider than the field looks like this by right, and it leaves no rim without signal.
    const bool has_dead_rim =
        starved > 0.05 || share_with([](const auto& view) { return view.survey->field.is_whole(); }) < 0.5;
    findings.add(has_dead_rim ? Severity::failed : Severity::degraded, "inverted_frames",
                 fmt::format("every view is darker at both sides than in its middle, so a hollow object is wider than "
                             "the field or the frames are negatives: {}",
                             kLoggedAdvice));
  } else if (starved > 0.05) {
    findings.add(starved > 0.25 ? Severity::failed : Severity::degraded, "starved_frames",
                 fmt::format("about {:.0f}% of the pixels are at or below their dark level: raise the dose or check "
                             "detector.dark; {}",
                             100 * starved, kLoggedAdvice));
  }

  const double negative = share_with(
      [](const ReviewedView& view) { return view.least_integral() < kNegative - 3 * view.survey->highlight.noise; });
  if (negative > 0.1) {
    const bool is_all = share_with([](const auto& view) { return view.survey->sketch.mean + view.log_dose < 0; }) > 0.5;
    findings.add(
        is_all ? Severity::failed : Severity::degraded, "negative_integrals",
        fmt::format("{:.0f}% of the views are in part brighter than air can be: check detector.flat, the stated "
                    "doses, and that line integrals are -ln(I / I0)",
                    100 * negative));
  }

  const auto is_dark_and_empty = [](const ReviewedView& view) {
    const auto [least, most] = std::ranges::minmax(view.survey->sketch.cells);
    return view.survey->highlight.darkness > kDarkestAir && most - least < kNoShadow + view.survey->highlight.noise;
  };
  if (share_with(is_dark_and_empty) > 0.9) {
    findings.add(Severity::degraded, "no_shadow", "the frames are dark and show no shadow: was the tube on?");
  }
}

void judge_sequence(std::span<const ReviewedView> views, Findings& findings) {
  const std::vector<int> order = by_angle(views);
  if (has_angles_in_another_unit(views, order)) {
    findings.add(Severity::failed, "wrong_angles",
                 "the views do not look like those at neighbouring angles: angles must be in degrees, not in an "
                 "encoder's ticks");
    return;
  }
  int count = 0;
  std::size_t first = 0;
  for (std::size_t place = order.size(); place-- > 1;) {
    if (!jumps(views[order[place - 1]], views[order[place]])) continue;
    ++count;
    first = place;
  }
  if (count == 0) return;
  findings.add(count > std::ssize(views) / 10 ? Severity::failed : Severity::degraded, "inconsistent_views",
               fmt::format("views at neighbouring angles do not look alike in {} places, such as views {} and {}: the "
                           "frames are out of order, or the object moved",
                           count, views[order[first - 1]].view, views[order[first]].view));
}

}  // namespace conestream
