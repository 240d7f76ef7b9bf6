#pragma once

#include "core/scan/findings.hpp"
#include "stages/review/reviewed_view.hpp"

namespace conestream {

/// Judges whether the views can be shadows of a body at all: by starved pixels, negative line integrals and their
/// shape. In a transposed panel, columns run across the axis.
void judge_values(std::span<const ReviewedView> views, bool is_transposed, Findings& findings);

/// Judges whether the views fit their angles, by whether those at neighbouring angles look alike.
void judge_sequence(std::span<const ReviewedView> views, Findings& findings);

}  // namespace conestream
