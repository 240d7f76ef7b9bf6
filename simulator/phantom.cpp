#include "simulator/phantom.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <limits>

#include "simulator/tracer.hpp"

namespace conestream {
namespace {

using simulation::PixelRun, simulation::Shadow, simulation::Tracer;

struct Box {
  static constexpr double kFar = std::numeric_limits<double>::infinity();

  Vec3 least{kFar, kFar, kFar}, most = -least;

  void include(Vec3 point) {
    least = {std::min(least.x, point.x), std::min(least.y, point.y), std::min(least.z, point.z)};
    most = {std::max(most.x, point.x), std::max(most.y, point.y), std::max(most.z, point.z)};
  }
};

/// Calls `inside` with each of the slice's points that the shape contains.
template <class Inside>
void for_points_in(const Shape& shape, const Grid& grid, int k, Image<float>& slice, Inside inside) {
  Box box;
  for (const Vec3 corner : shape.corners()) box.include(grid.index_of(corner));
  if (k < box.least.z || k > box.most.z) return;
  const PixelRun columns = PixelRun{0, slice.columns}.within(box.least.x, box.most.x);
  const PixelRun rows = PixelRun{0, slice.rows}.within(box.least.y, box.most.y);
  const Vec3 step = shape.to_unit(grid.step[0]);
  for (int j = rows.first; j < rows.end; ++j) {
    const Vec3 start = shape.to_unit(grid.position(0, j, k) - shape.center);
    for (int i = columns.first; i < columns.end; ++i) {
      if (shape.contains_unit(start + i * step)) inside(slice.at(i, j));
    }
  }
}

Image<float> sampled_slice(const Phantom& phantom, const Grid& grid, int k) {
  Image<float> slice(grid.size[0], grid.size[1]);
  for (const Shape& part : phantom.parts)
    for_points_in(part, grid, k, slice, [&](float& value) { value = part.per_mm; });
  for (const Shape& shape : phantom.shapes)
    for_points_in(shape, grid, k, slice, [&](float& value) { value += shape.per_mm; });
  for (int j = 0; phantom.voxels && j < slice.rows; ++j) {
    for (int i = 0; i < slice.columns; ++i) slice.at(i, j) += phantom.voxels->attenuation_at(grid.position(i, j, k));
  }
  return slice;
}

/// Maps the shapes and the parts by a linear function, and then shifts them.
template <class Linear>
void map_shapes(Phantom& phantom, Linear linear, Vec3 shift_mm) {
  for (std::vector<Shape>* list : {&phantom.shapes, &phantom.parts}) {
    for (Shape& shape : *list) {
      shape.center = linear(shape.center) + shift_mm;
      for (Vec3& semi_axis : shape.semi_axes) semi_axis = linear(semi_axis);
    }
  }
}

}  // namespace

Phantom& Phantom::add(const Shape& shape) {
  shapes.push_back(shape);
  return *this;
}

double Phantom::attenuation_at(Vec3 point) const {
  double per_mm = voxels ? voxels->attenuation_at(point) : 0;
  for (const Shape& shape : shapes) per_mm += shape.contains(point) ? shape.per_mm : 0;
  const auto top = std::find_if(parts.rbegin(), parts.rend(), [&](const Shape& part) { return part.contains(point); });
  return top == parts.rend() ? per_mm : per_mm + top->per_mm;
}

Volume Phantom::sampled(const Grid& grid, int samples) const {
  const double first = 0.5 / samples - 0.5;
  Grid fine{{}, grid.position(first, first, first)};
  for (int axis = 0; axis < 3; ++axis) {
    fine.size[axis] = grid.size[axis] * samples;
    fine.step[axis] = grid.step[axis] / samples;
  }
  Volume volume = Volume::zeros(grid, PixelType::float32);
  const float weight = 1.0F / static_cast<float>(samples * samples * samples);
  tbb::parallel_for(0, grid.size[2], [&, means = volume.voxels<float>()](int k) {
    for (int layer = 0; layer < samples; ++layer) {
      const Image<float> slice = sampled_slice(*this, fine, k * samples + layer);
      for (int j = 0; j < slice.rows; ++j) {
        for (int i = 0; i < slice.columns; ++i)
          means[grid.offset(i / samples, j / samples, k)] += weight * slice.at(i, j);
      }
    }
  });
  return volume;
}

std::array<Vec3, 2> Phantom::bounds() const {
  std::vector<Shape> all = shapes;
  all.insert(all.end(), parts.begin(), parts.end());
  if (voxels) {
    const auto half = [this](int axis) { return voxels->grid.size[axis] / 2.0 * voxels->grid.step[axis]; };
    all.push_back({.center = voxels->grid.center(), .semi_axes = {half(0), half(1), half(2)}});
  }
  if (all.empty()) return {};
  Box box;
  for (const Shape& shape : all) {
    for (const Vec3 corner : shape.corners()) box.include(corner);
  }
  return {box.least, box.most};
}

Phantom Phantom::moved(Vec3 shift_mm, Vec3 axis, double angle_deg) const {
  const auto turned = [&](Vec3 a) { return rotated(a, normalized(axis), radians(angle_deg)); };
  Phantom result = *this;
  map_shapes(result, turned, shift_mm);
  if (result.voxels) {
    Grid& grid = result.voxels->grid;
    grid.origin = turned(grid.origin) + shift_mm;
    for (Vec3& step : grid.step) step = turned(step);
  }
  return result;
}

Phantom Phantom::scaled(double factor) const {
  Phantom result = *this;
  map_shapes(result, [factor](Vec3 a) { return factor * a; }, {});
  return result;
}

Image<float> Phantom::project(const Pose& pose, int columns, int rows) const {
  std::vector<Shadow> shadows;
  shadows.reserve(shapes.size());
  for (const Shape& shape : shapes) shadows.emplace_back(shape, pose, columns, rows);
  Tracer tracer(parts, {}, pose, columns, rows);
  std::vector<Amounts> traced(columns);
  Image<float> integrals(columns, rows);
  for (int row = 0; row < rows; ++row) {
    float* values = &integrals.at(0, row);
    for (const Shadow& shadow : shadows) shadow.add_to(row, values);
    simulation::multiply_by_ray_lengths(pose, row, columns, rows, values);
    for (const PixelRun run : tracer.trace(row, traced)) {
      for (int column = run.first; column < run.end; ++column) values[column] += traced[column].total();
    }
  }
  if (voxels) {
    std::ranges::transform(integrals.pixels, voxels->project(pose, columns, rows).pixels, integrals.pixels.begin(),
                           std::plus());
  }
  return integrals;
}

}  // namespace conestream
