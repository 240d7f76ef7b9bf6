#include "pipeline/stream/view_ledger.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr double kRoundingDeg = 1e-7;
// Any smooth confidence gives a right volume, so the planned one serves a scan whose measured ends are this near.
constexpr double kEndToleranceDeg = 0.5;

}  // namespace

void ViewLedger::clear() {
  entries_.assign(plan_.views(), {});
  angles_.resize(plan_.views());
  for (int view = 0; view < plan_.views(); ++view) angles_[view] = plan_.coverage().angle(view);
}

void ViewLedger::record(int view, std::optional<double> measured_deg, const Release& release) {
  const Coverage& planned = plan_.coverage();
  entries_[view] = {.has_arrived = true, .is_measured = measured_deg.has_value()};
  angles_[view] = plan_.source_angle(view, measured_deg);
  for (const int candidate : {planned.neighbors(view)[0], view, planned.neighbors(view)[1]}) {
    const auto [before, after] = planned.neighbors(candidate);
    if (!entries_[candidate].is_measured || (has(before) && has(after))) let_go(candidate, release);
  }
}

void ViewLedger::release_waiting(const Release& release) {
  for (int view = 0; view < plan_.views(); ++view) let_go(view, release);
}

void ViewLedger::let_go(int view, const Release& release) {
  Entry& entry = entries_[view];
  if (!entry.has_arrived || entry.released_share) return;
  entry.released_share = plan_.coverage().share_among(view, angles_);
  release({view, angles_[view], *entry.released_share});
}

ViewLedger::Settlement ViewLedger::settle() const {
  Settlement settlement;
  std::vector<int> views;
  std::vector<double> angles;
  for (int view = 0; view < plan_.views(); ++view) {
    if (has(view)) {
      settlement.all.push_back({view, angles_[view]});
      views.push_back(view);
      angles.push_back(angles_[view]);
    } else {
      settlement.missing_views.push_back(view);
    }
  }
  if (angles.empty()) throw Error("a scan without views has no volume");
  const Coverage actual = plan_.coverage_of(views, std::move(angles));
  for (int index = 0; index < std::ssize(settlement.all); ++index) {
    Contribution& whole = settlement.all[index];
    whole.share_deg = actual.share(index);
    const double owed = whole.share_deg - entries_[whole.view].released_share.value();
    if (std::abs(owed) > kRoundingDeg) settlement.corrections.push_back({whole.view, whole.angle_deg, owed, false});
  }
  const double tolerance = settlement.missing_views.empty() ? kEndToleranceDeg : kRoundingDeg;
  if (!actual.has_holes_of(plan_.coverage(), tolerance)) {
    settlement.new_coverage = actual;
    MeasuredField field = plan_.field_of(views, actual);
    if (field.lines().surround_axis() && !field.body().empty()) settlement.new_field = std::move(field);
  }
  if (settlement.new_coverage || !settlement.missing_views.empty()) judge(actual, settlement);
  return settlement;
}

// Lines that are missing only away from the axis just make the field smaller. Whether that harms the volume depends on
// the object, which gap_watch.hpp looks at.
void ViewLedger::judge(const Coverage& actual, Settlement& settlement) const {
  const Shortfall shortfall = shortfall_of(actual.holes_beyond(plan_.coverage().widest_step()), plan_.beam().fan);
  const bool has_field = (!settlement.new_coverage || settlement.new_field) && shortfall.on_axis <= kMostUnmeasuredDeg;
  const double unmeasured = has_field ? shortfall.bridged : shortfall.worst;
  const std::vector<int>& missing = settlement.missing_views;
  if (!has_field && unmeasured > kMostUnmeasuredDeg) {
    settlement.findings.add(
        Severity::failed, "unmeasured_rays",
        fmt::format("{:.1f} degrees of ray directions were measured from neither side; the limit is {}", unmeasured,
                    kMostUnmeasuredDeg));
  } else if (!missing.empty()) {
    settlement.findings.add(Severity::degraded, "missing_views",
                            fmt::format("{} views are missing, from view {} on", missing.size(), missing.front()));
  } else if (unmeasured > MeasuredLines::kToleranceDeg) {
    settlement.findings.add(Severity::degraded, "unmeasured_rays",
                            "the measured angles leave some ray directions unmeasured");
  }
}

}  // namespace conestream
