#pragma once

#include <functional>
#include <map>
#include <string>

#include "stages/plan/scan_plan.hpp"
#include "stages/review/reviewed_view.hpp"

namespace conestream {

/// Why views must be left out, by their numbers.
using ViewFaults = std::map<int, std::string>;

/// Views that only repeat an earlier frame. Frames are fetched again only where their fingerprints agree.
ViewFaults frozen_views(std::span<const ReviewedView> views, const std::function<Frame(int view)>& frame_of,
                        const PixelTables& tables, const ScanPlan& plan);

/// Views that are all at once far darker than those before or after them, as when the tube is off.
ViewFaults unexposed_views(std::span<const ReviewedView> views);

}  // namespace conestream
