#pragma once

#include "pipeline/refine/views/beam_model.hpp"

namespace conestream {

/// Takes the shadows of metal beyond the field, such as a table's rails, out of the finest views. Too few views see it
/// to reconstruct it, so its shadows are filled in from both sides. Returns whether there were any.
///
/// `body` has been fitted to `coarse`, with nothing but air and tissue beyond the field. `beyond` is as for ShapeBody.
bool remove_foreign_metal(Operators& operators, const BeamModel& beam, const Volume& body, float tissue,
                          const Volume& beyond, const MeasuredViews& coarse, const MeasuredViews& finest);

}  // namespace conestream
