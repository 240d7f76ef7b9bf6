#pragma once

#include <optional>

#include "pipeline/refine/views/measured_views.hpp"

namespace conestream {

/// A first guess at an object from its shadows alone.
struct BodySize {
  bool is_cut_off = false;       ///< It may reach beyond the field.
  bool is_all_around = false;    ///< It surrounds the field: no view sees air beside it.
  double per_mm = 0;             ///< Its bulk's attenuation.
  bool is_sure_of_bulk = false;  ///< It is taken for water, or its shadows are regular enough to tell.
  double mean_radius_mm = 0;     ///< Of a cylinder that casts as deep a shadow.
  double widest_radius_mm = 0;   ///< No part of it is taken to lie further from the axis.
};

BodySize guess_body_size(Operators& operators, const ScanShape& shape, const MeasuredViews& views,
                         std::optional<double> water_per_mm);

/// A grid that holds such a body, as far along the axis as any ray reaches.
Grid coarse_grid_for(const ScanShape& shape, const BodySize& size);

}  // namespace conestream
