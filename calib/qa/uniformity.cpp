#include <algorithm>

#include "calib/qa/measurements.hpp"
#include "calib/qa/profile.hpp"
#include "calib/qa/shading.hpp"
#include "core/support/statistics.hpp"

namespace conestream::qa {
namespace {

Plot profiles_across(const Sampler& volume, const Layer& layer, double radius_mm) {
  constexpr int kSteps = 25;
  const double step = radius_mm / kSteps;
  Plot plot{"mm from the axis", "HU", {}, {{"left to right"}, {"top to bottom"}}};
  for (int index = -kSteps; index <= kSteps; ++index) {
    plot.x.push_back(index * step);
    plot.curves[0].y.push_back(mean_of(volume.values_in_disc(layer.at({index * step, 0, 0}), step)));
    plot.curves[1].y.push_back(mean_of(volume.values_in_disc(layer.at({0, index * step, 0}), step)));
  }
  return plot;
}

}  // namespace

void measure_uniformity(const Sampler& volume, const Layer& layer, double ring_mm, double disc_mm, Analysis& analysis) {
  const auto hounsfield_at = [&](Vec3 local) { return smooth_median(volume.values_in_disc(layer.at(local), disc_mm)); };
  const double center = hounsfield_at({});
  analysis.set("hu_center", center);
  double furthest = 0;
  for (int side = 0; const char* key : {"hu_right", "hu_bottom", "hu_left", "hu_top"}) {
    const double hounsfield = hounsfield_at(polar(ring_mm, 90 * side++));
    analysis.set(key, hounsfield);
    // A disc without a value leaves the uniformity without one too.
    const double apart = std::abs(hounsfield - center);
    if (std::isnan(apart) || apart > furthest) furthest = apart;
  }
  analysis.set("uniformity_hu", furthest);
  analysis.graphs.push_back(
      {"uniformity", "Across the uniform part", profiles_across(volume, layer, ring_mm + disc_mm)});
}

double unevenness_in(const Sampler& volume, const Layer& layer, double radius_mm) {
  constexpr int kSteps = 8;
  constexpr double kDeviations = 4, kCorrelation = 2;  // Neighbouring voxels share their noise.
  std::vector<ShadedValue> cells;
  std::vector<double> errors;
  for (int j = -kSteps; j <= kSteps; ++j) {
    for (int i = -kSteps; i <= kSteps; ++i) {
      const Vec3 at = Vec3{1.0 * i, 1.0 * j, 0} / kSteps;
      if (norm(at) > 1) continue;
      const std::vector<float> values = volume.values_in_disc(layer.at(radius_mm * at), radius_mm / kSteps / 2);
      if (values.empty()) return INFINITY;
      cells.push_back({at.x, at.y, mean_of(values)});
      if (values.size() > 1) errors.push_back(deviation_of(values) / std::sqrt(static_cast<double>(values.size())));
    }
  }
  remove_shading(cells);
  double furthest = 0;
  for (const ShadedValue& cell : cells) furthest = std::max(furthest, std::abs(cell.value));
  return furthest - kDeviations * kCorrelation * median(errors);
}

}  // namespace conestream::qa
