#include "pipeline/stream/scan_review.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/setup.hpp"
#include "stages/review/collimated_field.hpp"
#include "stages/review/doses.hpp"
#include "stages/review/field_findings.hpp"
#include "stages/review/passing_shades.hpp"
#include "stages/review/plausibility.hpp"
#include "stages/review/sequence.hpp"

namespace conestream {
namespace {

/// One warning for each run of views that were left out for the same reason.
void report_faults(const ViewFaults& faults, Findings& findings) {
  for (auto first = faults.begin(); first != faults.end();) {
    int last = first->first;
    auto next = std::next(first);
    for (; next != faults.end() && next->first == last + 1 && next->second == first->second; ++next) ++last;
    findings.add(Severity::warning, "discarded_view",
                 last == first->first
                     ? fmt::format("view {} was left out: {}", last, first->second)
                     : fmt::format("views {} to {} were left out, each because {}", first->first, last, first->second));
    first = next;
  }
}

}  // namespace

ScanReview::ScanReview(const Setup& setup, const ScanPlan& plan, const PixelTables& tables)
    : setup_(setup), plan_(plan), tables_(tables), entries_(plan.views()) {
  for (int view = 0; view < plan.views(); ++view) awaited_for_mask_ += shapes_mask(view, plan.views()) ? 1 : 0;
}

const FrameSurvey& ScanReview::survey(int view, double angle_deg, const Frame& frame, std::optional<double> dose) {
  Entry& entry = entries_[view];
  {
    const std::scoped_lock lock(entry.mutex);
    if (entry.reviewed.survey != nullptr) return entry.survey;
    entry.survey = survey_frame(frame, tables_, dose);
    entry.reviewed = {view, angle_deg, dose, &entry.survey, entry.survey.log_dose};
  }
  if (shapes_mask(view, plan_.views()) && --awaited_for_mask_ == 0) prepare_mask();
  return entry.survey;
}

void ScanReview::prepare_mask() {
  if (!setup_.volume.mask_outside) return;
  std::vector<ReviewedView> views;
  for (int view = 0; view < plan_.views(); ++view) {
    if (shapes_mask(view, plan_.views())) views.push_back(entries_[view].reviewed);
  }
  early_mask_ = conestream::collimated_field(plan_, plan_.field(), views, setup_.detector.binning);
  views_in_early_mask_ = views.size();
}

std::optional<MeasuredField> ScanReview::collimated_field(const std::optional<MeasuredField>& changed,
                                                          Findings& findings) const {
  if (!setup_.volume.mask_outside || !has_collimator_) return std::nullopt;
  std::vector<ReviewedView> views;
  std::ranges::copy_if(used_, std::back_inserter(views),
                       [&](const auto& view) { return shapes_mask(view.view, plan_.views()); });
  std::optional<MeasuredField> field =
      !changed && views.size() == views_in_early_mask_
          ? early_mask_
          : conestream::collimated_field(plan_, changed ? *changed : plan_.field(), views, setup_.detector.binning);
  if (field && field->body().empty()) {
    findings.add(Severity::failed, "axis_shaded",
                 "the open field does not reach the rotation axis: check the collimator and detector.open_field");
  }
  return field;
}

FrameCorrection ScanReview::correction(int view) const {
  const Entry& entry = entries_[view];
  FrameCorrection correction = entry.survey.correction(setup_.detector.binning);
  correction.log_dose = entry.reviewed.log_dose;
  return correction;
}

std::vector<FrameCorrection> ScanReview::corrections() const {
  std::vector<FrameCorrection> all(entries_.size());
  for (const ReviewedView& view : used_) all[view.view] = correction(view.view);
  return all;
}

ScanReview::Verdict ScanReview::settle(const std::function<Frame(int view)>& frame_of) {
  Verdict verdict;
  used_.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    if (entry.reviewed.survey == nullptr) continue;
    if (entry.survey.fault) {
      verdict.faults[entry.reviewed.view] = *entry.survey.fault;
    } else {
      used_.push_back(entry.reviewed);
    }
  }
  const auto leave_out = [&](ViewFaults strays) {
    if (strays.empty()) return;
    std::erase_if(used_, [&](const ReviewedView& view) { return strays.contains(view.view); });
    verdict.faults.merge(strays);
    verdict.needs_redoing = true;
  };
  if (!used_.empty()) {
    leave_out(unexposed_views(used_));
    leave_out(frozen_views(used_, frame_of, tables_, plan_));
    report_faults(verdict.faults, verdict.findings);
    settle_doses(used_, verdict.findings);
    const bool had_passing_shades = remove_passing_shades(), had_hidden_blades = add_hidden_blades();
    if (had_passing_shades || had_hidden_blades) {
      verdict.needs_redoing = true;
      views_in_early_mask_.reset();  // That mask was made from the open fields as they were.
    }
    const auto shaded = std::ranges::count_if(used_, [](const auto& view) { return !view.survey->field.is_whole(); });
    has_collimator_ = 2 * shaded > std::ssize(used_);
  }
  for (const ReviewedView& view : used_) {
    if (view.log_dose == view.survey->log_dose) continue;
    entries_[view.view].reviewed.log_dose = view.log_dose;
    verdict.needs_redoing = true;
  }
  return verdict;
}

bool ScanReview::remove_passing_shades() {
  const auto fields = fields_without_passing_shades(used_, tables_.field());
  if (fields.empty()) return false;
  // The rest of each survey, its open share too, goes on describing the pixels that it looked at.
  for (const auto& [view, field] : fields) entries_[view].survey.field = field;
  return true;
}

bool ScanReview::add_hidden_blades() {
  const FieldOutline* const standing = standing_field(used_);
  if (standing == nullptr) return false;
  const float most_open = standing->share_of_panel() + kSameOpenShare;
  bool has_added = false;
  for (const ReviewedView& view : used_) {
    if (view.survey->field.share_of_panel() <= most_open && !view.survey->field.is_whole()) continue;
    entries_[view.view].survey.field = *standing;
    has_added = true;
  }
  return has_added;
}

Findings ScanReview::judge() const {
  Findings findings;
  const Panel panel = plan_.panel(0, plan_.coverage().angle(0));
  const bool is_transposed = panel.is_transposed(plan_.orbit().axes_at(panel.pose.source));
  judge_values(used_, is_transposed, findings);
  for (int sweep = 0; sweep < plan_.beam().fan.sweeps; ++sweep) {
    std::vector<ReviewedView> views;
    std::ranges::copy_if(used_, std::back_inserter(views),
                         [&](const auto& view) { return plan_.coverage().sweep(view.view) == sweep; });
    judge_sequence(views, findings);
  }
  judge_saturation(used_, findings);
  report_collimator(used_, findings);
  if (setup_.corrections.truncation) {
    const bool is_hounsfield = setup_.volume.water_per_mm.has_value();
    report_truncation(used_, is_transposed, plan_.beam().fan.is_half, is_hounsfield, findings);
  }
  return findings;
}

void report_pixels(const PixelCounts& counts, Findings& findings) {
  if (counts.clamped > 0) {
    findings.add(
        Severity::warning, "clamped_pixels",
        fmt::format("{} pixels were at or below their dark level, or not finite, and were clamped", counts.clamped));
  }
  if (counts.saturated > 0) {
    findings.add(Severity::correction, "saturated_pixels",
                 fmt::format("{} pixels were saturated, and were filled in from the body's outline", counts.saturated));
  }
}

}  // namespace conestream
