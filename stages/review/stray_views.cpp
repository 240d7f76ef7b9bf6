#include "stages/review/stray_views.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

bool are_equal(const Frame& one, const Frame& other) {
  return one.type == other.type && std::memcmp(one.pixels.get(), other.pixels.get(), one.bytes()) == 0;
}

/// Whether the views that differ from their neighbours do so by more than rounding.
bool shadow_moves(std::span<const ReviewedView> views) {
  constexpr float kLeastMove = 5e-4F;
  std::vector<float> moves;
  for (std::size_t index = 1; index < views.size(); ++index) {
    const FrameSurvey &before = *views[index - 1].survey, &here = *views[index].survey;
    if (before.fingerprint == here.fingerprint) continue;
    float move = 0;
    for (int cell = 0; cell < Sketch::kCells; ++cell) {
      const float change = here.sketch.cells[cell] - before.sketch.cells[cell];
      move = std::max(move, std::abs(change - (here.sketch.mean - before.sketch.mean)));
    }
    moves.push_back(move);
  }
  return moves.size() >= 3 && median(moves) > kLeastMove;
}

/// Whether a view differs from its mirror image about the axis by more than a shift of two pixels explains.
bool is_lopsided(const Image<float>& integrals, const Panel& panel, const Orbit& orbit) {
  constexpr int kSlack = 2;
  const Vec3 across = orbit.axes_at(panel.pose.source).tangent;
  const float allowed = 0.02F + 0.05F * std::ranges::max(integrals.pixels);
  const int stride = std::max(integrals.columns / 160, 1);
  int compared = 0, unlike = 0;
  for (int row = 0; row < integrals.rows; row += stride) {
    for (int column = 0; column < integrals.columns; column += stride) {
      const Vec3 point = panel.pose.pixel(column, row, panel.columns, panel.rows);
      const Vec3 mirrored = point - 2 * dot(point - panel.pose.source, across) * across;
      const auto [x, y] = panel.pose.project(mirrored, panel.columns, panel.rows);
      if (!(x >= kSlack && y >= kSlack && x + kSlack + 1 < panel.columns && y + kSlack + 1 < panel.rows)) continue;
      float darkest = -INFINITY;
      for (int j = -kSlack; j <= kSlack + 1; ++j) {
        for (int i = -kSlack; i <= kSlack + 1; ++i) {
          darkest = std::max(darkest, integrals.at(static_cast<int>(x) + i, static_cast<int>(y) + j));
        }
      }
      ++compared;
      if (integrals.at(column, row) > darkest + allowed) ++unlike;
    }
  }
  return unlike > compared / 1000 + 4;
}

/// Of a sketch's lines over one stretch of pixels, the one nearest to a line of a sketch over another stretch.
int nearest_line(int line, int first, int length, int other_first, int other_length) {
  constexpr int kLines = Sketch::kPointsASide;
  const double pixel = first + (line + 0.5) * length / kLines;
  return std::clamp(static_cast<int>((pixel - other_first) * kLines / other_length), 0, kLines - 1);
}

/// Whether a good part of the shadow is as it was in the view before. That is so if a rail has moved in front of the
/// air, and not if the tube has failed. The rail may have been taken for a blade, so the open fields can differ.
bool keeps_part_of_shadow(const FrameSurvey& before, const FrameSurvey& now) {
  constexpr int kLines = Sketch::kPointsASide;
  constexpr float kUnchanged = 0.3F, kLeastContrast = 0.5F;
  // A frame without X-rays may lie evenly at the level that a thick body had.
  if (now.sketch.mean - now.highlight.darkness < kLeastContrast + 3 * now.highlight.noise) return false;
  const Rectangle from = before.field.bounds(), to = now.field.bounds();
  const float dose_change = now.stated_log_dose.value_or(0) - before.stated_log_dose.value_or(0);
  int unchanged = 0;
  for (int point = 0; point < Sketch::kPoints; ++point) {
    const int column = nearest_line(point % kLines, to.column, to.width, from.column, from.width);
    const int row = nearest_line(point / kLines, to.row, to.height, from.row, from.height);
    const float change = now.sketch.points[point] + dose_change - before.sketch.points[row * kLines + column];
    unchanged += std::abs(change) < kUnchanged ? 1 : 0;
  }
  return unchanged > Sketch::kPoints / 4;
}

}  // namespace

ViewFaults frozen_views(std::span<const ReviewedView> views, const std::function<Frame(int view)>& frame_of,
                        const PixelTables& tables, const ScanPlan& plan) {
  std::vector<std::pair<std::uint64_t, int>> prints;
  prints.reserve(views.size());
  for (const ReviewedView& view : views) prints.emplace_back(view.survey->fingerprint, std::ssize(prints));
  std::ranges::sort(prints);
  if (std::ranges::adjacent_find(prints, {}, &decltype(prints)::value_type::first) == prints.end()) return {};

  // Noise never repeats. Without noise, a symmetric object rightly looks the same from several sides, or from all.
  const ReviewedView& first = views.front();
  const bool should_move = prints.front().first != prints.back().first
                               ? shadow_moves(views)
                               : is_lopsided(corrected_line_integrals(frame_of(first.view), tables),
                                             plan.panel(first.view, first.angle_deg), plan.orbit());
  ViewFaults faults;
  for (std::size_t at = 1; at < prints.size(); ++at) {
    if (prints[at].first != prints[at - 1].first) continue;
    const ReviewedView &earlier = views[prints[at - 1].second], &later = views[prints[at].second];
    const bool is_suspect = later.survey->has_noise || (should_move && later.view == earlier.view + 1);
    // A scan may end on a copy of its first frame, or pause.
    if (!is_suspect || degrees_between(earlier, later) < 1e-3) continue;
    if (are_equal(frame_of(earlier.view), frame_of(later.view))) {
      faults[later.view] = "it repeats an earlier frame, as when the detector's picture is frozen";
    }
  }
  return faults;
}

ViewFaults unexposed_views(std::span<const ReviewedView> views) {
  // A view whose air is in sight is made right by its dose, unless next to no signal is left.
  constexpr float kSuddenFall = 1, kSuddenFallWithAir = 2.3F, kFallPerDegree = 0.03F;
  const auto mean_of = [](const ReviewedView& view) {
    return view.survey->sketch.mean + view.survey->stated_log_dose.value_or(0);
  };
  // Both the whole frame and its brightest part must fall. A body that moves in front of the air seldom does both.
  const auto falls = [&](const ReviewedView& from, const ReviewedView& to, double degrees) {
    const float whole = to.survey->sketch.mean - from.survey->sketch.mean;
    const float brightest = to.survey->highlight.darkness - from.survey->highlight.darkness;
    const float limit =
        (to.survey->sees_air() ? kSuddenFallWithAir : kSuddenFall) + kFallPerDegree * static_cast<float>(degrees);
    return whole > limit && brightest > limit && mean_of(to) - mean_of(from) > limit;
  };
  // The walk starts at a view that is surely lit, and goes both ways from it.
  std::vector<float> means(views.size());
  std::ranges::transform(views, means.begin(), mean_of);
  const float bright = quantile(means, 0.05);
  const auto start = std::ranges::find(views, bright, mean_of) - views.begin();
  ViewFaults faults;
  if (start == std::ssize(views)) return faults;
  for (const int step : {-1, 1}) {
    auto last_lit = start;
    for (auto index = start + step; index >= 0 && index < std::ssize(views); index += step) {
      const ReviewedView &here = views[index], &before = views[index - step];
      const bool was_lit = last_lit == index - step;
      // Once the tube is off, it stays so until a view is as bright as the last lit one, or all at once far brighter.
      const bool is_dark =
          was_lit ? falls(before, here, degrees_between(before, here)) &&
                        !keeps_part_of_shadow(*before.survey, *here.survey)
                  : falls(views[last_lit], here, 0) && (!falls(here, before, 0) || falls(views[last_lit], here, 60));
      if (is_dark) {
        faults[here.view] = "it is far darker than the views before or after it, as when the tube is off";
      } else {
        last_lit = index;
      }
    }
  }
  return faults;
}

}  // namespace conestream
