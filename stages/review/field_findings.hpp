#pragma once

#include "core/scan/findings.hpp"
#include "stages/review/reviewed_view.hpp"

/// Findings on the parts of the frames that could not be used as they came.
namespace conestream {

void report_collimator(std::span<const ReviewedView> views, Findings& findings);

/// By how much values may be off where part of the object was estimated, in words that fit the volume's unit.
inline const char* usual_error(bool is_hounsfield) { return is_hounsfield ? "tens of HU" : "a few percent"; }

/// A half fan's rows are always cut off on one side.
void report_truncation(std::span<const ReviewedView> views, bool is_transposed, bool is_half_fan, bool is_hounsfield,
                       Findings& findings);

/// Judges whether the body's outline can stand in for the saturated pixels.
void judge_saturation(std::span<const ReviewedView> views, Findings& findings);

}  // namespace conestream
