// In a shape's unit coordinates, the ray s + t d is inside the unit ball for a stretch of t that is
// 2 sqrt(|d|^2 - |s x d|^2) / |d|^2 long. A cylinder's side obeys the same with z dropped. Both d and s x d are linear
// along a row. Taking them in double at the middle of the shadow leaves nothing to cancel in float, however small the
// shape and far the source.
#include "simulator/shadow.hpp"

namespace conestream::simulation {
namespace {

/// A quantity that changes linearly along a row.
struct Ramp {
  float middle, slope;

  Ramp(double at_middle, double per_column) : middle(at_middle), slope(per_column) {}
  float operator()(float x) const { return middle + x * slope; }
};

}  // namespace

Shadow::Shadow(const Shape& shape, const Pose& pose, int columns, int rows)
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

void Shadow::narrow_to_bounding_box() {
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

PixelRun Shadow::reach(int row) const {
  if (row < rows_.first || row >= rows_.end) return {};
  // The term under the root is a x^2 + 2 b x + c along the row, and must be positive.
  const Vec3 source = rounded_part(source_), ray = rounded_part(first_ray_ + row * row_step_),
             step = rounded_part(column_step_);
  const auto form = [&](Vec3 p, Vec3 q) { return dot(p, q) - dot(cross(source, p), cross(source, q)); };
  const double a = form(step, step), b = form(step, ray), c = form(ray, ray);
  if (a > -1e-12) return columns_;
  const double root = std::sqrt(std::max(b * b - a * c, 0.0));
  return columns_.within((root - b) / a, (-root - b) / a);
}

template <class Take>
void Shadow::cross_ellipsoid(int row, PixelRun run, Take take) const {
  const int middle = (run.first + run.end) / 2;
  const Vec3 step = column_step_, ray = first_ray_ + row * row_step_ + middle * step;
  const Vec3 moment = cross(source_, ray), turn = cross(source_, step);
  const Ramp dx(ray.x, step.x), dy(ray.y, step.y), dz(ray.z, step.z);
  const Ramp mx(moment.x, turn.x), my(moment.y, turn.y), mz(moment.z, turn.z);
  const Ramp approach(-dot(source_, ray), -dot(source_, step));
  for (int column = run.first; column < run.end; ++column) {
    const auto x = static_cast<float>(column - middle);
    const float d2 = dx(x) * dx(x) + dy(x) * dy(x) + dz(x) * dz(x);
    const float m2 = mx(x) * mx(x) + my(x) * my(x) + mz(x) * mz(x);
    const float half = std::sqrt(std::max(d2 - m2, 0.0F)) / d2;
    take(column, approach(x) / d2, -half, half);
  }
}

template <class Take>
void Shadow::cross_cylinder(int row, PixelRun run, Take take) const {
  constexpr float kTiny = 1e-18F;  // Keeps rays along the axis or along the ends finite.
  const int middle = (run.first + run.end) / 2;
  const Vec3 step = column_step_, ray = first_ray_ + row * row_step_ + middle * step, source = rounded_part(source_);
  const Ramp dx(ray.x, step.x), dy(ray.y, step.y), dz(ray.z, step.z);
  const Ramp moment(cross(source, ray).z, cross(source, step).z), approach(-dot(source, ray), -dot(source, step));
  const float to_top = 1 - source_.z, to_bottom = -1 - source_.z;
  for (int column = run.first; column < run.end; ++column) {
    const auto x = static_cast<float>(column - middle);
    const float d2 = dx(x) * dx(x) + dy(x) * dy(x) + kTiny, per_d2 = 1 / d2, per_dz = 1 / (dz(x) + kTiny);
    const float half = std::sqrt(std::max(d2 - moment(x) * moment(x), 0.0F)) * per_d2, nearest = approach(x) * per_d2;
    const float top = to_top * per_dz - nearest, bottom = to_bottom * per_dz - nearest;
    take(column, nearest, std::max(-half, std::min(top, bottom)), std::min(half, std::max(top, bottom)));
  }
}

void Shadow::add_to(int row, float* sums) const {
  const PixelRun run = reach(row);
  if (run.empty()) return;
  const auto add = [sums, per_mm = per_mm_](int column, float /*nearest*/, float before, float after) {
    sums[column] += per_mm * std::max(after - before, 0.0F);
  };
  is_cylinder_ ? cross_cylinder(row, run, add) : cross_ellipsoid(row, run, add);
}

void Shadow::cross_with(int row, PixelRun run, float* entries, float* exits) const {
  const auto note = [=](int column, float nearest, float before, float after) {
    entries[column - run.first] = nearest + before;
    exits[column - run.first] = nearest + after;
  };
  is_cylinder_ ? cross_cylinder(row, run, note) : cross_ellipsoid(row, run, note);
}

void multiply_by_ray_lengths(const Pose& pose, int row, int columns, int rows, float* values) {
  const Vec3 first_ray = pose.pixel(0, row, columns, rows) - pose.source, step = pose.column_step;
  const Ramp dx(first_ray.x, step.x), dy(first_ray.y, step.y), dz(first_ray.z, step.z);
  for (int column = 0; column < columns; ++column) {
    const auto x = static_cast<float>(column);
    values[column] *= std::sqrt(dx(x) * dx(x) + dy(x) * dy(x) + dz(x) * dz(x));
  }
}

}  // namespace conestream::simulation
