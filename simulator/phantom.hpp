#pragma once

#include <optional>
#include <vector>

#include "core/geometry/pose.hpp"
#include "core/image.hpp"
#include "simulator/shape.hpp"
#include "simulator/voxel_phantom.hpp"

namespace conestream {

/// An object to scan: the sum of its shapes, its voxels and its parts. It must lie between the source and the detector.
struct Phantom {
  std::vector<Shape> shapes;           ///< Each adds to whatever else is there.
  std::optional<VoxelPhantom> voxels;  ///< Shapes add to them, as screws do to a patient.
  std::vector<Shape> parts;            ///< Each takes the place of the parts before it.

  Phantom& add(const Shape& shape);

  /// The true attenuation per mm. hounsfield_of() gives the truth at 70 keV.
  double attenuation_at(Vec3 point) const;

  /// The true attenuation as floats. Each voxel is the mean of `samples` points along each of its sides.
  Volume sampled(const Grid& grid, int samples = 1) const;

  /// The least and the greatest corner of a box around it.
  std::array<Vec3, 2> bounds() const;

  /// The phantom turned about an axis through the origin, then shifted.
  Phantom moved(Vec3 shift_mm, Vec3 axis = {0, 0, 1}, double angle_deg = 0) const;

  /// Its shapes and parts grown about the origin.
  Phantom scaled(double factor) const;

  /// The line integral from the source to the centre of each pixel. That of the shapes and the parts is exact.
  Image<float> project(const Pose& pose, int columns, int rows) const;
};

}  // namespace conestream
