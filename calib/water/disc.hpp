#pragma once

#include <cmath>
#include <optional>

#include "calib/scan.hpp"

namespace conestream {

/// A circle in a slice, in pixels.
struct Disc {
  double column = 0, row = 0, radius = 0;

  double radii_to(double at_column, double at_row) const {
    return std::hypot(at_column - column, at_row - row) / radius;
  }
};

/// The outline of the cylinder in the first slice, whatever it rests on. There is none if the object reaches the edge
/// of the field of view. Throws an InputError if it lies inside, and is not round.
std::optional<Disc> find_disc(const Slices& slices);

}  // namespace conestream
