#include "pipeline/refine/arrays.hpp"

#include <algorithm>
#include <cmath>

#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

Volume borrowed(const float* values, Index3 size) {
  return {{size}, PixelType::float32, Location::host, {std::shared_ptr<void>(), const_cast<float*>(values)}};
}

FilterAlong gaussian(Elements from, Elements to, int axis, double deviation) {
  constexpr double kReachInDeviations = 2.5;
  const auto reach = static_cast<int>(std::lround(kReachInDeviations * deviation));
  FilterAlong filter{from, to, axis, std::min(reach, FilterAlong::kMostReach), {1}};
  float sum = 1;
  for (int away = 1; away <= filter.reach; ++away) {
    filter.weights[away] = static_cast<float>(std::exp(-away * away / (2 * deviation * deviation)));
    sum += 2 * filter.weights[away];
  }
  for (float& weight : filter.weights) weight /= sum;
  return filter;
}

}  // namespace

Volume uploaded(Operators& operators, std::span<const float> values, Index3 size) {
  const Volume table = operators.make_volume({size});
  operators.copy(borrowed(values.data(), size), table);
  return table;
}

std::vector<float> downloaded(Operators& operators, const Volume& volume) {
  std::vector<float> values(volume.grid.voxel_count());
  operators.copy(volume, borrowed(values.data(), volume.grid.size));
  return values;
}

Volume slices_table(Operators& operators, std::span<const Span> slices, const Grid& grid) {
  std::vector<float> ends;
  ends.reserve(2 * slices.size());
  for (const Span span : slices)
    ends.insert(ends.end(), {static_cast<float>(span.first), static_cast<float>(span.last)});
  return uploaded(operators, ends, {2, grid.size[0], grid.size[1]});
}

Volume clone(Operators& operators, const Volume& volume) {
  const Volume copy = operators.make_volume(volume.grid);
  operators.copy(volume, copy);
  return copy;
}

ProjectionStack zeros_like(Operators& operators, const ProjectionStack& stack) {
  return operators.make_stack(stack.columns, stack.rows, stack.poses);
}

std::vector<Pose> poses_for(const ProjectionStack& stack, int columns, int rows) {
  std::vector<Pose> poses = stack.poses;
  for (Pose& pose : poses) {
    pose.column_step = stack.columns * pose.column_step / columns;
    pose.row_step = stack.rows * pose.row_step / rows;
  }
  return poses;
}

void blur(Operators& operators, Elements from, Elements to, Elements spare, Vec3 deviations) {
  const bool is_in_place = from.data == to.data;
  const Elements first = is_in_place ? spare : to, second = is_in_place ? to : spare;
  operators.apply(gaussian(from, first, 0, deviations.x));
  operators.apply(gaussian(first, second, 1, deviations.y));
  if (is_in_place && deviations.z == 0) return;
  operators.apply(gaussian(second, first, 2, deviations.z));
  if (is_in_place) operators.apply(WeightedSum{to, 1, spare, 0, spare});
}

void resample(Operators& operators, const Volume& from, const Volume& to) {
  Resample step{elements_of(from), elements_of(to)};
  for (int axis = 0; axis < 3; ++axis) {
    step.first[axis] = static_cast<float>(from.grid.index_of(to.grid.origin)[axis]);
    step.pitch[axis] = static_cast<float>(to.grid.voxel_mm()[axis] / from.grid.voxel_mm()[axis]);
  }
  operators.apply(step);
}

Index3 lattice_stride(Index3 size, int count) {
  for (int stride = 1;; ++stride) {
    Index3 strides{};
    double points = 1;
    for (int axis = 0; axis < 3; ++axis) {
      strides[axis] = std::min(stride, size[axis]);
      points *= std::floor(static_cast<double>(size[axis]) / strides[axis]);
    }
    if (points <= count) return strides;
  }
}

std::vector<float> samples_of(Operators& operators, Elements elements, int count) {
  const Index3 &size = elements.size, stride = lattice_stride(size, count);
  const Volume samples = operators.make_volume({{size[0] / stride[0], size[1] / stride[1], size[2] / stride[2]}});
  operators.apply(TakeSamples{elements, elements_of(samples), stride});
  return downloaded(operators, samples);
}

}  // namespace conestream
