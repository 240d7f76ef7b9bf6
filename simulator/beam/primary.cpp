#include "simulator/beam/primary.hpp"

#include <algorithm>

#include "simulator/tracer.hpp"

namespace conestream::simulation {
namespace {

/// The metal on a square of rays through each pixel of one row.
class SubRays {
 public:
  SubRays(const Phantom& metal, const Pose& pose, int columns, int rows)
      : side_(std::clamp(3000 / std::max(columns, rows), 3, 8)),
        tracer_(metal.parts, metal.shapes, {pose.source, pose.center, pose.column_step / side_, pose.row_step / side_},
                side_ * columns, side_ * rows),
        integrals_(side_ * columns, side_),
        has_metal_(columns) {}

  void trace(int row) {
    for (int column = 0; column < std::ssize(has_metal_); ++column) {
      for (int line = 0; has_metal_[column] && line < side_; ++line)
        std::fill_n(&integrals_.at(side_ * column, line), side_, Amounts{});
      has_metal_[column] = false;
    }
    for (int line = 0; line < side_; ++line) {
      const std::span<Amounts> found(&integrals_.at(0, line), integrals_.columns);
      for (const PixelRun run : tracer_.trace(side_ * row + line, found)) {
        for (int ray = run.first; ray < run.end; ++ray) {
          if (found[ray].metal() > 0) has_metal_[ray / side_] = true;
        }
      }
    }
  }

  bool has_metal(int column) const { return has_metal_[column]; }

  /// `others` is what the pixel's central ray crosses apart from this metal.
  float mean_signal(int column, const Amounts& others, const Transmission& transmission) const {
    const auto count = static_cast<float>(side_ * side_);
    const auto for_each_ray = [&](auto take) {
      for (int line = 0; line < side_; ++line) {
        for (int ray = side_ * column; ray < side_ * (column + 1); ++ray)
          take(Amounts{.metals = integrals_.at(ray, line).metals});
      }
    };
    Amounts mean = others;
    float least = 1e30F, most = 0;
    for_each_ray([&](const Amounts& metal) {
      mean.add(metal, 1 / count);
      least = std::min(least, metal.metal());
      most = std::max(most, metal.metal());
    });
    // Where the rays differ so little, their mean integral gives their mean signal to about 0.1%.
    constexpr float kEven = 0.15F;
    if (most - least < kEven) return transmission(mean);
    float sum = 0;
    for_each_ray([&](Amounts ray) {
      ray.add(others, 1);
      sum += transmission(ray);
    });
    return sum / count;
  }

 private:
  int side_;
  Tracer tracer_;
  Image<Amounts> integrals_;
  std::vector<bool> has_metal_;
};

}  // namespace

Primary::Primary(const Phantom& phantom) : phantom_(phantom) {
  const auto is_of_metal = [](const Shape& shape) { return is_metal(shape.substance); };
  std::ranges::copy_if(phantom.shapes, std::back_inserter(metal_.shapes), is_of_metal);
  metal_.parts.assign(std::ranges::find_if(phantom.parts, is_of_metal), phantom.parts.end());
  if (!phantom.voxels) return;

  const auto add_layer = [&](const Amounts& unit, auto amount) {
    const auto layer = phantom.voxels->mapped([&](float per_mm) { return amount(Amounts::by_value(per_mm)); });
    if (layer) layers_.emplace_back(*layer, unit);
  };
  add_layer({.tissue = 1}, [](const Amounts& amounts) { return amounts.tissue; });
  add_layer({.bony = 1}, [](const Amounts& amounts) { return amounts.bony; });
  for (std::size_t metal = 0; metal < kMetals.size(); ++metal) {
    add_layer(Amounts::of(kMetals[metal], 1), [metal](const Amounts& amounts) { return amounts.metals[metal]; });
  }
}

Image<float> Primary::signal(const Transmission& transmission, const Pose& pose, int columns, int rows) const {
  std::vector<Image<float>> voxel_integrals;
  voxel_integrals.reserve(layers_.size());
  for (const auto& [voxels, unit] : layers_) voxel_integrals.push_back(voxels.project(pose, columns, rows));
  Tracer tracer(phantom_.parts, phantom_.shapes, pose, columns, rows);
  SubRays sub_rays(metal_, pose, columns, rows);
  std::vector<Amounts> integrals;
  Image<float> passed(columns, rows);
  for (int row = 0; row < rows; ++row) {
    integrals.assign(columns, {});
    tracer.trace(row, integrals);
    sub_rays.trace(row);
    for (int column = 0; column < columns; ++column) {
      Amounts& ray = integrals[column];
      if (sub_rays.has_metal(column)) ray.metals = {};
      for (std::size_t layer = 0; layer < layers_.size(); ++layer)
        ray.add(layers_[layer].second, voxel_integrals[layer].at(column, row));
      passed.at(column, row) =
          sub_rays.has_metal(column) ? sub_rays.mean_signal(column, ray, transmission) : transmission(ray);
    }
  }
  return passed;
}

}  // namespace conestream::simulation
