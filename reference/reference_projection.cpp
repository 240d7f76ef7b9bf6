#include "reference/reference_projection.hpp"

#include <array>
#include <cmath>

namespace conestream::reference {
namespace {

using Triple = std::array<double, 3>;
using Matrix = std::array<Triple, 3>;

Triple triple_of(Vec3 a) { return {a.x, a.y, a.z}; }

double determinant(const Matrix& m) {
  double sum = 0;
  for (int n = 0; n < 3; ++n) {
    sum += m[0][n] * (m[1][(n + 1) % 3] * m[2][(n + 2) % 3] - m[1][(n + 2) % 3] * m[2][(n + 1) % 3]);
  }
  return sum;
}

/// How many of each of the grid's steps make up a vector, by Cramer's rule.
Triple in_steps(const Grid& grid, const Triple& vector) {
  const Matrix steps{triple_of(grid.step[0]), triple_of(grid.step[1]), triple_of(grid.step[2])};
  Triple counts{};
  for (int axis = 0; axis < 3; ++axis) {
    Matrix replaced = steps;
    replaced[axis] = vector;
    counts[axis] = determinant(replaced) / determinant(steps);
  }
  return counts;
}

/// Trilinear, with zeros all around the volume.
double value_at(const Volume& volume, const Triple& place) {
  const auto& size = volume.grid.size;
  double sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    double weight = 1, offset = 0;
    for (int axis = 2; axis >= 0; --axis) {
      const double index = std::floor(place[axis]) + (corner >> axis & 1);
      weight *= index >= 0 && index < size[axis] ? 1 - std::abs(place[axis] - index) : 0;
      offset = offset * size[axis] + index;
    }
    if (weight > 0) sum += weight * volume.voxels<float>()[static_cast<std::size_t>(offset)];
  }
  return sum;
}

}  // namespace

double project_ray(const Volume& volume, const Pose& pose, int columns, int rows, int column, int row) {
  Triple ray_mm{}, source_mm{};
  for (int axis = 0; axis < 3; ++axis) {
    ray_mm[axis] = pose.center[axis] + (column - (columns - 1) / 2.0) * pose.column_step[axis] +
                   (row - (rows - 1) / 2.0) * pose.row_step[axis] - pose.source[axis];
    source_mm[axis] = pose.source[axis] - volume.grid.origin[axis];
  }
  const Triple ray = in_steps(volume.grid, ray_mm), source = in_steps(volume.grid, source_mm);
  int fastest = 0;
  for (int axis = 1; axis < 3; ++axis) {
    if (std::abs(ray[axis]) > std::abs(ray[fastest])) fastest = axis;
  }
  double sum = 0;
  for (int plane = 0; plane < volume.grid.size[fastest]; ++plane) {
    const double share = (plane - source[fastest]) / ray[fastest];
    Triple place{source[0] + share * ray[0], source[1] + share * ray[1], source[2] + share * ray[2]};
    place[fastest] = plane;
    if (share > 0) sum += value_at(volume, place);
  }
  return sum * std::hypot(ray_mm[0], ray_mm[1], ray_mm[2]) / std::abs(ray[fastest]);
}

}  // namespace conestream::reference
