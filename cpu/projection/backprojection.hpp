#pragma once

#include "core/volume.hpp"
#include "cpu/filter/filtered_views.hpp"
#include "stages/projection/field_of_view.hpp"

namespace conestream::cpu {

/// Adds the views to the sum, but may skip what `finishing` will mask.
void backproject(const FilteredViews& views, const Finishing& finishing, const Volume& sum);

}  // namespace conestream::cpu
