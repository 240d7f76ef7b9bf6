#include "stages/review/field_findings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace conestream {

void report_collimator(std::span<const ReviewedView> views, Findings& findings) {
  int count = 0;
  double open = 0;
  for (const ReviewedView& view : views) {
    if (view.survey->field.is_whole()) continue;
    ++count;
    open += view.survey->field.share_of_panel();
  }
  if (count == 0) return;
  findings.add(Severity::correction, "collimator",
               fmt::format("a collimator shades the panel in {} views, so only its open {:.0f}% was used there", count,
                           100 * open / count));
}

void report_truncation(std::span<const ReviewedView> views, bool is_transposed, bool is_half_fan, bool is_hounsfield,
                       Findings& findings) {
  constexpr float kBody = 0.2F;
  const auto count = std::ranges::count_if(views, [&](const ReviewedView& view) {
    const auto is_cut = [&](int end) {
      return view.survey->sketch.rims[is_transposed ? 2 + end : end] + view.log_dose > kBody;
    };
    return is_half_fan ? is_cut(0) && is_cut(1) : is_cut(0) || is_cut(1);
  });
  if (count == 0) return;
  findings.add(
      Severity::correction, "truncated_rows",
      fmt::format("the object is wider than the field in {} views, so their rows were extended by an estimate, "
                  "and values may be off by {}",
                  count, usual_error(is_hounsfield)));
}

void judge_saturation(std::span<const ReviewedView> views, Findings& findings) {
  // The skin is an extrapolation. It holds for about 100 mm of tissue, and for half of a smaller object.
  constexpr float kDeepest = 2.3F, kLargestShare = 0.6F;
  const double too_deep = share_of(views, [](const ReviewedView& view) {
    const float lost = view.survey->saturated_darkness + view.log_dose;
    return lost > kDeepest || (lost > 0.05F && lost > kLargestShare * (view.survey->sketch.darkest + view.log_dose));
  });
  if (too_deep <= 0.1) return;
  findings.add(
      Severity::degraded, "saturated_body",
      fmt::format("the panel saturates too far into the body to be filled in, in {:.0f}% of the views: lower the dose",
                  100 * too_deep));
}

}  // namespace conestream
