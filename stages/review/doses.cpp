#include "stages/review/doses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/support/statistics.hpp"
#include "stages/review/covered_air.hpp"

namespace conestream {
namespace {

// All are logarithms of a ratio of doses.
constexpr float kNotWorthRedoing = 0.02F, kContradiction = 0.1F, kSteadySpread = 0.15F, kImplausible = 3.9F;

constexpr const char* kStateDoses = "state each frame's dose or detector.doses, and detector.flat_dose";

/// A view's dose is its stated one times a factor that air shows. The factor is about 1 if the statement is right.
/// A witness is a view whose air is believed. Doses and factors are kept as logarithms.
class DoseFactors {
 public:
  explicit DoseFactors(std::span<const ReviewedView> views) : views_(views) {
    // Doses without the flat's still say how the views differ.
    has_relative_doses_ =
        std::ranges::all_of(views, [](const auto& view) { return view.dose && !view.survey->stated_log_dose; });
    find_witnesses();
  }

  const std::vector<int>& witnesses() const { return witnesses_; }
  bool is_steady() const { return spread_ < kSteadySpread; }
  float usual() const { return usual_; }

  float stated(int index) const {
    const ReviewedView& view = views_[index];
    return has_relative_doses_ ? static_cast<float>(std::log(*view.dose)) : view.survey->stated_log_dose.value_or(0);
  }

  float factor(int index) const { return views_[index].survey->log_dose - stated(index); }

  /// For a view that is no witness: the usual factor, or if that varies, one between those of the nearest witnesses.
  float guess(int index) const {
    if (is_steady()) return usual_;
    const auto next = std::ranges::upper_bound(witnesses_, index);
    if (next == witnesses_.begin()) return factor(*next);
    const int before = *(next - 1);
    if (next == witnesses_.end()) return factor(before);
    return std::lerp(factor(before), factor(*next),
                     static_cast<float>(index - before) / static_cast<float>(*next - before));
  }

 private:
  void find_witnesses() {
    // If some views see no air, the object is wide, and what looks like dim air may be a level part of it. That is
    // likely if it covers most of the view, as a plate or a tank does, or if its outline is low, as a hollow's is.
    constexpr float kWideAir = 0.6F;
    const bool is_wide = share_of(views_, [](const auto& view) { return view.survey->highlight.share == 0; }) > 0.1;
    bool rests_on_air = true;
    for (int index = 0; index < std::ssize(views_); ++index) {
      const FrameSurvey& survey = *views_[index].survey;
      const bool is_air = survey.dose_source == DoseSource::air;
      const bool is_dim = survey.log_dose < survey.stated_log_dose.value_or(0);
      const bool may_be_object = survey.highlight.share > kWideAir || !survey.highlight.has_steep_outline;
      if (!survey.sees_air() || (is_air && is_wide && is_dim && may_be_object)) continue;
      witnesses_.push_back(index);
      rests_on_air = rests_on_air && is_air;
    }
    if (witnesses_.empty()) return;
    drop_covered_air();
    if (is_wide) drop_dim_outliers();
    const std::vector<float> factors = witnessed_factors();
    const auto [least, most] = std::ranges::minmax(factors);
    usual_ = least == most ? least : median(factors);
    spread_ = least == most ? 0 : quantile(factors, 0.95) - quantile(factors, 0.05);
    if (rests_on_air && witnesses_.size() < views_.size() && is_refuted()) witnesses_.clear();
  }

  std::vector<float> witnessed_factors() const {
    std::vector<float> factors;
    factors.reserve(witnesses_.size());
    for (const int index : witnesses_) factors.push_back(factor(index));
    return factors;
  }

  void drop_covered_air() {
    std::vector<AirSighting> sightings;
    sightings.reserve(witnesses_.size());
    for (const int index : witnesses_) sightings.push_back({&views_[index], stated(index), factor(index)});
    if (const std::optional<float> limit = dimmest_open_air(sightings)) {
      std::erase_if(witnesses_, [&](int index) { return factor(index) < *limit; });
    }
  }

  /// Where most witnesses agree, a small, far dimmer patch in another view is a lung or the like.
  void drop_dim_outliers() {
    constexpr float kSmallPatch = 0.1F;
    const std::vector<float> factors = witnessed_factors();
    const float usual = median(factors);
    const auto agrees = [&](float other) { return std::abs(other - usual) < kSteadySpread / 3; };
    if (2 * std::ranges::count_if(factors, agrees) < std::ssize(factors)) return;
    std::erase_if(witnesses_, [&](int index) {
      const FrameSurvey& survey = *views_[index].survey;
      return survey.dose_source == DoseSource::air && survey.highlight.share < kSmallPatch &&
             factor(index) < usual - kSteadySpread;
    });
  }

  /// What a few views take for dim air is a thin part of the body, if other views are brighter than it.
  bool is_refuted() const {
    constexpr std::size_t kFewestWitnesses = 3;
    if (witnesses_.size() < std::max(kFewestWitnesses, views_.size() / 40)) return true;
    std::size_t brighter = 0;
    for (int index = 0; index < std::ssize(views_); ++index) {
      const FrameSurvey& survey = *views_[index].survey;
      if (!survey.sees_air() && survey.highlight.darkness + stated(index) + guess(index) < -2 * kContradiction)
        ++brighter;
    }
    return usual_ < 0 && brighter > views_.size() / 10;
  }

  std::span<const ReviewedView> views_;
  bool has_relative_doses_ = false;
  std::vector<int> witnesses_;  ///< Their places in `views_`, in rising order.
  float usual_ = 0, spread_ = 0;
};

/// The longest turn without a witness.
double longest_gap_deg(std::span<const ReviewedView> views, const std::vector<int>& witnesses) {
  double longest = 0, gap = 0;
  for (int index = 1; index < std::ssize(views); ++index) {
    const bool is_witness = std::ranges::binary_search(witnesses, index);
    gap = is_witness ? 0 : gap + degrees_between(views[index - 1], views[index]);
    longest = std::max(longest, gap);
  }
  return longest;
}

void report_air(std::span<const ReviewedView> views, const DoseFactors& factors, Findings& findings) {
  constexpr double kBridgedDeg = 15;
  int changed = 0, contradicted = 0;
  float least = INFINITY, most = -INFINITY;
  for (const ReviewedView& view : views) {
    const std::optional<float>& stated = view.survey->stated_log_dose;
    changed += view.log_dose != stated.value_or(0) ? 1 : 0;
    contradicted += stated && std::abs(view.log_dose - *stated) > kContradiction ? 1 : 0;
    least = std::min(least, view.log_dose);
    most = std::max(most, view.log_dose);
  }
  if (changed > 0) {
    findings.add(Severity::correction, "dose_from_air",
                 fmt::format("the dose of {} views was taken from air: {:.3g} to {:.3g} times the flat's", changed,
                             std::exp(least), std::exp(most)));
  }
  if (contradicted > 0) {
    findings.add(Severity::warning, "dose_contradicted",
                 fmt::format("air contradicts the stated dose of {} views, and was believed; it shows {:.3g} times as "
                             "much: check that the doses and the flat's have one unit",
                             contradicted, std::exp(factors.usual())));
  }
  if (const double gap = factors.is_steady() ? 0 : longest_gap_deg(views, factors.witnesses()); gap > kBridgedDeg) {
    findings.add(
        Severity::degraded, "dose_unknown",
        fmt::format("the dose varies, and for {:.0f} degrees no air is in sight to measure it: {}", gap, kStateDoses));
  }
}

/// Whether the whole shadow grows darker or brighter at once before this view, and stays so. No turning body does that.
bool dose_steps_at(std::span<const ReviewedView> views, std::size_t index, std::size_t lasting_views) {
  constexpr float kPerDegree = 0.06F;
  const auto change_over = [&](std::size_t reach) {
    const ReviewedView &before = views[index - reach], &after = views[index + reach - 1];
    return (after.survey->sketch.mean + after.log_dose) - (before.survey->sketch.mean + before.log_dose);
  };
  const float step = change_over(1);
  if (std::abs(step) < kSteadySpread + kPerDegree * degrees_between(views[index - 1], views[index])) return false;
  const auto changes = shadow_changes(views[index - 1], views[index]);
  return std::ranges::max(changes) < std::abs(step) / 2 && change_over(lasting_views) / step > 0.5F;
}

void report_dose_step(std::span<const ReviewedView> views, Findings& findings) {
  const std::size_t lasting_views = views.size() / 20 + 1;
  for (std::size_t index = lasting_views; index + lasting_views <= views.size(); ++index) {
    if (!dose_steps_at(views, index, lasting_views)) continue;
    findings.add(Severity::degraded, "dose_unknown",
                 fmt::format("the dose changes suddenly at view {}, and no air is in sight to measure it: {}",
                             views[index].view, kStateDoses));
    return;
  }
}

void report_no_air(std::span<const ReviewedView> views, Findings& findings) {
  report_dose_step(views, findings);
  const auto is_implausible = [](const ReviewedView& view) { return std::abs(view.log_dose) > kImplausible; };
  if (const auto view = std::ranges::find_if(views, is_implausible); view != views.end()) {
    findings.add(Severity::degraded, "dose_contradicted",
                 fmt::format("view {} states {:.3g} times the flat's dose, and no air is in sight to confirm it: check "
                             "that the doses and the flat's have one unit",
                             view->view, std::exp(view->log_dose)));
  }
  const auto hides_its_dose = [](const ReviewedView& view) {
    return !view.dose && !view.survey->air_region_failed && view.survey->has_noise &&
           view.least_integral() > 2 * kContradiction;
  };
  if (share_of(views, hides_its_dose) == 1) {
    findings.add(
        Severity::warning, "dose_assumed",
        fmt::format("no air is in sight, so the flat's dose was assumed. If the scan had another, {}", kStateDoses));
  }
}

void report_ignored(std::span<const ReviewedView> views, bool has_air, Findings& findings) {
  double least = INFINITY, most = 0;
  for (const ReviewedView& view : views) {
    if (!view.dose || view.survey->stated_log_dose || view.survey->dose_source == DoseSource::air_region) continue;
    least = std::min(least, *view.dose);
    most = std::max(most, *view.dose);
  }
  if (most == 0) return;
  const bool matters = !has_air && std::log(most / least) > kSteadySpread;
  findings.add(matters ? Severity::degraded : Severity::warning, "dose_ignored",
               fmt::format("the frames' dose is ignored{}: give the flat's, on streamed flats or as detector.flat_dose",
                           has_air ? " where air is in sight" : ""));
}

void report_air_region(std::span<const ReviewedView> views, bool has_air, Findings& findings) {
  const auto failed = std::ranges::count_if(views, [](const auto& view) { return view.survey->air_region_failed; });
  if (failed == 0) return;
  const bool is_known = has_air || views.front().survey->stated_log_dose.has_value();
  findings.add(
      is_known ? Severity::warning : Severity::degraded, "air_region_covered",
      fmt::format("detector.air_region is covered or saturated in {} of {} views, and was not used there{}", failed,
                  views.size(), is_known ? "" : fmt::format(", so the flat's dose was assumed: {}", kStateDoses)));
}

}  // namespace

void settle_doses(std::span<ReviewedView> views, Findings& findings) {
  const DoseFactors factors(views);
  const std::vector<int>& witnesses = factors.witnesses();
  int too_bright = 0;
  for (int index = 0; index < std::ssize(views) && witnesses.size() < views.size(); ++index) {
    if (std::ranges::binary_search(witnesses, index)) continue;
    ReviewedView& view = views[index];
    const float stated = view.survey->stated_log_dose.value_or(0);
    const float implied = witnesses.empty() ? stated : factors.stated(index) + factors.guess(index);
    if (view.survey->dose_source == DoseSource::saturation && implied < view.log_dose - kNotWorthRedoing) {
      ++too_bright;
    } else {
      view.log_dose = std::abs(implied - stated) < kNotWorthRedoing ? stated : implied;
    }
  }
  if (too_bright > 0) {
    findings.add(
        Severity::degraded, "dose_unknown",
        fmt::format("air saturates the panel in {} views, so their dose is higher than {}, by an unknown factor: {}",
                    too_bright, views.front().survey->stated_log_dose ? "stated" : "the flat's", kStateDoses));
  }
  if (witnesses.empty()) {
    report_no_air(views, findings);
  } else {
    report_air(views, factors, findings);
  }
  report_ignored(views, !witnesses.empty(), findings);
  report_air_region(views, !witnesses.empty(), findings);
}

}  // namespace conestream
