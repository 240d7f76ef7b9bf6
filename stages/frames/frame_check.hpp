#pragma once

#include "core/frame.hpp"
#include "core/setup/fwd.hpp"

namespace conestream {

/// Throws an InputError unless the frame has the detector's size.
void check_frame_size(const Frame& frame, const Detector& detector);

/// Throws an InputError if a projection plainly holds line integrals where `values` says intensities, or the reverse.
/// Looks at a few thousand pixels.
void check_frame_values(const Frame& frame, Values values, const FlatField& flat_field);

}  // namespace conestream
