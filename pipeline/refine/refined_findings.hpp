#pragma once

#include "pipeline/refine/detail/fine_passes.hpp"

namespace conestream {

/// The quick volume's findings that still hold, and what refinement has corrected.
Findings refined_findings(const MeasuredScan& scan, const WholeBody& body, const FineVolume& fine);

}  // namespace conestream
