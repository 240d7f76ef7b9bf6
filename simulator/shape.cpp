#include "simulator/shape.hpp"

#include <algorithm>
#include <cmath>

namespace conestream {
namespace {

/// Whole pixels from `first` up to but without `end`.
struct Span {
  int first = 0, end = 0;

  Span within(double least, double most) const {
    return {static_cast<int>(std::clamp<double>(std::ceil(least), first, end)),
            static_cast<int>(std::clamp<double>(std::floor(most) + 1, first, end))};
  }
};

/// A quantity that changes linearly along a row.
struct Ramp {
  float middle, slope;

  Ramp(double at_middle, double per_column) : middle(at_middle), slope(per_column) {}
  float operator()(float x) const { return middle + x * slope; }
};

/// One shape as one view sees it, in the shape's unit coordinates.
///
/// The ray s + t d is inside the unit ball for a stretch of t that is 2 sqrt(|d|^2 - |s x d|^2) / |d|^2 long. A
/// cylinder's side obeys the same with z dropped. Both d and s x d are linear along a row. Taking them in double at the
/// middle of the shadow leaves nothing to cancel in float, however small the shape and far the source.
class Shadow {
 public:
  Shadow(const Shape& shape, const Pose& pose, int columns, int rows)
      : is_cylinder_(shape.kind == Shape::Kind::cylinder),
        per_mm_(static_cast<float>(shape.per_mm)),
        source_(shape.to_unit(pose.source - shape.center)),
        first_ray_(shape.to_unit(pose.pixel(0, 0, columns, rows) - pose.source)),
        column_step_(shape.to_unit(pose.column_step)),
        row_step_(shape.to_unit(pose.row_step)),
        columns_{0, columns},
        rows_{0, rows} {
    narrow_to_bounding_box();
  }

  /// Adds the attenuation times the share of each ray that lies inside.
  void add_to(int row, float* sums) const {
    if (row < rows_.first || row >= rows_.end) return;
    const Vec3 row_ray = first_ray_ + row * row_step_;
    const Span span = columns_hit(row_ray);
    const int middle = (span.first + span.end) / 2;
    const Vec3 ray = row_ray + middle * column_step_;
    const Span about_middle{span.first - middle, span.end - middle};
    is_cylinder_ ? add_cylinder(ray, about_middle, sums + middle) : add_ellipsoid(ray, about_middle, sums + middle);
  }

 private:
  Vec3 rounded_part(Vec3 a) const { return {a.x, a.y, is_cylinder_ ? 0 : a.z}; }

  void narrow_to_bounding_box() {
    std::array<double, 8> columns{}, rows{};
    for (int corner = 0; corner < 8; ++corner) {
      const Vec3 point{corner & 1 ? 1.0 : -1.0, corner & 2 ? 1.0 : -1.0, corner & 4 ? 1.0 : -1.0};
      const Vec3 at = coordinates(point - source_, column_step_, row_step_, first_ray_);
      if (at.z <= 0) return;
      columns[corner] = at.x / at.z;
      rows[corner] = at.y / at.z;
    }
    columns_ = columns_.within(std::ranges::min(columns), std::ranges::max(columns));
    rows_ = rows_.within(std::ranges::min(rows), std::ranges::max(rows));
  }

  /// Where the term under the root, a x^2 + 2 b x + c, can be positive.
  Span columns_hit(Vec3 row_ray) const {
    const Vec3 source = rounded_part(source_), ray = rounded_part(row_ray), step = rounded_part(column_step_);
    const auto form = [&](Vec3 p, Vec3 q) { return dot(p, q) - dot(cross(source, p), cross(source, q)); };
    const double a = form(step, step), b = form(step, ray), c = form(ray, ray);
    if (a > -1e-12) return columns_;
    const double reach = std::sqrt(std::max(b * b - a * c, 0.0));
    return columns_.within((reach - b) / a, (-reach - b) / a);
  }

  void add_ellipsoid(Vec3 ray, Span span, float* sums) const {
    const Vec3 step = column_step_, moment = cross(source_, ray), turn = cross(source_, step);
    const Ramp dx(ray.x, step.x), dy(ray.y, step.y), dz(ray.z, step.z);
    const Ramp mx(moment.x, turn.x), my(moment.y, turn.y), mz(moment.z, turn.z);
    const float twice = 2 * per_mm_;
    for (int column = span.first; column < span.end; ++column) {
      const auto x = static_cast<float>(column);
      const float d2 = dx(x) * dx(x) + dy(x) * dy(x) + dz(x) * dz(x);
      const float m2 = mx(x) * mx(x) + my(x) * my(x) + mz(x) * mz(x);
      sums[column] += twice * std::sqrt(std::max(d2 - m2, 0.0F)) / d2;
    }
  }

  void add_cylinder(Vec3 ray, Span span, float* sums) const {
    constexpr float kTiny = 1e-18F;  // Keeps rays along the axis or along the ends finite.
    const Vec3 step = column_step_, source = rounded_part(source_);
    const Ramp dx(ray.x, step.x), dy(ray.y, step.y), dz(ray.z, step.z);
    const Ramp moment(cross(source, ray).z, cross(source, step).z), approach(-dot(source, ray), -dot(source, step));
    const float to_top = 1 - source_.z, to_bottom = -1 - source_.z, per_mm = per_mm_;
    for (int column = span.first; column < span.end; ++column) {
      const auto x = static_cast<float>(column);
      const float d2 = dx(x) * dx(x) + dy(x) * dy(x) + kTiny, per_d2 = 1 / d2, per_dz = 1 / (dz(x) + kTiny);
      const float half = std::sqrt(std::max(d2 - moment(x) * moment(x), 0.0F)) * per_d2, nearest = approach(x) * per_d2;
      const float top = to_top * per_dz - nearest, bottom = to_bottom * per_dz - nearest;
      const float inside = std::min(half, std::max(top, bottom)) - std::max(-half, std::min(top, bottom));
      sums[column] += per_mm * std::max(inside, 0.0F);
    }
  }

  bool is_cylinder_;
  float per_mm_;
  Vec3 source_, first_ray_, column_step_, row_step_;
  Span columns_, rows_;
};

void multiply_by_ray_lengths(Vec3 first_ray, Vec3 step, int columns, float* values) {
  const Ramp dx(first_ray.x, step.x), dy(first_ray.y, step.y), dz(first_ray.z, step.z);
  for (int column = 0; column < columns; ++column) {
    const auto x = static_cast<float>(column);
    values[column] *= std::sqrt(dx(x) * dx(x) + dy(x) * dy(x) + dz(x) * dz(x));
  }
}

}  // namespace

Shape Shape::sphere(Vec3 center, double radius_mm, double per_mm) {
  return ellipsoid(center, {radius_mm, radius_mm, radius_mm}, per_mm);
}

Shape Shape::ellipsoid(Vec3 center, Vec3 radii_mm, double per_mm, double turn_about_z_deg) {
  const auto turned = [&](Vec3 axis) { return rotated(axis, {0, 0, 1}, radians(turn_about_z_deg)); };
  return {
      Kind::ellipsoid, center, {turned({radii_mm.x, 0, 0}), turned({0, radii_mm.y, 0}), {0, 0, radii_mm.z}}, per_mm};
}

Shape Shape::cylinder(Vec3 center, Vec3 radii_mm, double per_mm) {
  return {Kind::cylinder, center, ellipsoid(center, radii_mm, per_mm).semi_axes, per_mm};
}

bool Shape::contains(Vec3 point) const {
  const Vec3 at = to_unit(point - center);
  return kind == Kind::ellipsoid ? dot(at, at) <= 1 : at.x * at.x + at.y * at.y <= 1 && std::abs(at.z) <= 1;
}

Phantom& Phantom::add(const Shape& shape) {
  shapes.push_back(shape);
  return *this;
}

double Phantom::attenuation_at(Vec3 point) const {
  double per_mm = voxels ? voxels->attenuation_at(point) : 0;
  for (const Shape& shape : shapes) per_mm += shape.contains(point) ? shape.per_mm : 0;
  return per_mm;
}

Phantom Phantom::moved(Vec3 shift_mm, Vec3 axis, double angle_deg) const {
  const auto turned = [&](Vec3 a) { return rotated(a, normalized(axis), radians(angle_deg)); };
  Phantom result = *this;
  for (Shape& shape : result.shapes) {
    shape.center = turned(shape.center) + shift_mm;
    for (Vec3& semi_axis : shape.semi_axes) semi_axis = turned(semi_axis);
  }
  if (result.voxels) {
    Grid& grid = result.voxels->grid;
    grid.origin = turned(grid.origin) + shift_mm;
    for (Vec3& step : grid.step) step = turned(step);
  }
  return result;
}

Image<float> Phantom::project(const Pose& pose, int columns, int rows) const {
  std::vector<Shadow> shadows;
  shadows.reserve(shapes.size());
  for (const Shape& shape : shapes) shadows.emplace_back(shape, pose, columns, rows);
  Image<float> integrals(columns, rows);
  for (int row = 0; row < rows; ++row) {
    float* values = &integrals.at(0, row);
    for (const Shadow& shadow : shadows) shadow.add_to(row, values);
    multiply_by_ray_lengths(pose.pixel(0, row, columns, rows) - pose.source, pose.column_step, columns, values);
  }
  if (voxels) {
    std::ranges::transform(integrals.pixels, voxels->project(pose, columns, rows).pixels, integrals.pixels.begin(),
                           std::plus());
  }
  return integrals;
}

}  // namespace conestream
