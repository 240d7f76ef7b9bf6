#pragma once

#include <functional>

#include "core/scan/findings.hpp"
#include "stages/plan/scan_plan.hpp"

/// The ramp filter spreads every ray over its whole row. A line that no view measured therefore disturbs the whole
/// slice, unless it runs through air. That can be known: an object cannot reach into the unmeasured lines without
/// crossing the measured ones that border on them.
namespace conestream {

/// Whether a view shows an object in rays that border on unmeasured ones. Most views have no such rays, and then no
/// pixel is read. `line_integral` takes a column and a row of the binned panel.
bool shows_object_at_gap(const ScanPlan& plan, const MeasuredField& field, const MeasuredView& view,
                         const std::function<float(int, int)>& line_integral);

/// What to tell the user if any view did.
Findings object_in_gap_finding(const ScanPlan& plan, const MeasuredField& field);

}  // namespace conestream
