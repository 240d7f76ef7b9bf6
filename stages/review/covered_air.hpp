#pragma once

#include <optional>

#include "stages/review/reviewed_view.hpp"

namespace conestream {

/// A view that seems to see air. Both numbers are logarithms: of its stated dose, and of its air's over that.
struct AirSighting {
  const ReviewedView* view = nullptr;
  float stated = 0, factor = 0;
};

/// A table that is wider than the field is as level as air, and would pass for air at a lower dose. It gives itself
/// away when its edge leaves the field: the air then seems to dim at once, and the rest of the frame does not.
///
/// Returns the factor below which sightings are of such a table, or none if there is no sign of one.
std::optional<float> dimmest_open_air(std::span<const AirSighting> sightings);

}  // namespace conestream
