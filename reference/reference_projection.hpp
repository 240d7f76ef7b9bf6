#pragma once

#include "core/geometry/pose.hpp"
#include "core/volume.hpp"

namespace conestream::reference {

/// Joseph's method in double precision, written for plainness, and with none of the product's geometry code.
/// It is the integral of a float volume in host memory, from the source onwards through the centre of one pixel.
double project_ray(const Volume& volume, const Pose& pose, int columns, int rows, int column, int row);

}  // namespace conestream::reference
