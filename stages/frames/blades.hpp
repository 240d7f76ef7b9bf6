#pragma once

#include "stages/frames/shade_edges.hpp"

namespace conestream {

/// Finds the collimator in a picture, and returns what it leaves of `field`, without its penumbra.
///
/// A blade is a sharp step out of a shade that reaches the rim, along a whole straight line or circle. Anatomy has
/// steps too, but not of that shape. The middle of the field must be open. `pixel_aspect` is height over width.
FieldOutline without_blades(const Darkness& darkness, FieldOutline field, float pixel_aspect);

}  // namespace conestream
