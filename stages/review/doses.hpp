#pragma once

#include "core/scan/findings.hpp"
#include "stages/review/reviewed_view.hpp"

namespace conestream {

/// Gives the views that see no air the dose that those with air imply, and says what was found. A view's `log_dose`
/// stays exactly as it is unless there is reason to change it.
void settle_doses(std::span<ReviewedView> views, Findings& findings);

}  // namespace conestream
