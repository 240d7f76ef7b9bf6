#include "pipeline/refine/detail/metal.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/refine/arrays.hpp"
#include "stages/physics/materials.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

// In multiples of the tissue's attenuation, at 70 keV. Enamel, the densest of tissues, stays under 4.5. Once there is
// metal, a lower peak counts too, since blur dims a thin wire.
constexpr float kSurePeak = 5, kLikelyPeak = 3.5F;

/// The voxels from `low` to `high`, with both included.
struct Box {
  Index3 low{}, high{-1, -1, -1};

  bool empty() const { return high[0] < low[0]; }
};

Box box_above(Operators& operators, const Volume& volume, float level) {
  const Grid& grid = volume.grid;
  const Volume ends = operators.make_volume({{grid.size[0], grid.size[1], 2}});
  operators.apply(FindSlicesAbove{elements_of(volume), elements_of(ends), level});
  const std::vector<float> slices = downloaded(operators, ends);
  Box box{.low = grid.size};
  for (int j = 0; j < grid.size[1]; ++j) {
    for (int i = 0; i < grid.size[0]; ++i) {
      const auto first = static_cast<int>(slices[grid.offset(i, j, 0)]);
      const auto last = static_cast<int>(slices[grid.offset(i, j, 1)]);
      if (last < first) continue;
      box.low = {std::min(box.low[0], i), std::min(box.low[1], j), std::min(box.low[2], first)};
      box.high = {std::max(box.high[0], i), std::max(box.high[1], j), std::max(box.high[2], last)};
    }
  }
  return box;
}

/// An object that is made of metal, stone or solid bone has no tissue to save.
bool is_mostly_dense(Operators& operators, const Volume& volume, float tissue, float least_peak) {
  constexpr int kSamples = 50'000;
  const std::vector<float> samples = samples_of(operators, elements_of(volume), kSamples);
  const auto above = [&](float level) {
    return std::ranges::count_if(samples, [=](float value) { return value > level; });
  };
  return 4 * above(least_peak) > above(tissue / 2);
}

}  // namespace

std::optional<Metal> Metal::find(Operators& operators, const Volume& volume, const FinePlan& plan, TissueScale tissue,
                                 float noise) {
  constexpr float kNoisePeak = 4;  // In deviations.
  const auto level_of = [&](float peak) { return peak * tissue.contrast * tissue.soft + kNoisePeak * noise; };
  const float least_peak = level_of(kLikelyPeak);
  if (box_above(operators, volume, level_of(kSurePeak)).empty()) return std::nullopt;
  if (is_mostly_dense(operators, volume, tissue.soft, least_peak)) return std::nullopt;

  constexpr double kMargin = 8;  // In grains.
  auto [low, high] = box_above(operators, volume, least_peak);
  Grid box = volume.grid;
  for (int axis = 0; axis < 3; ++axis) {
    const auto margin = static_cast<int>(std::ceil(kMargin * plan.grain_in_voxels()[axis]));
    low[axis] = std::max(low[axis] - margin, 0);
    box.size[axis] = std::min(high[axis] + margin + 1, box.size[axis]) - low[axis];
  }
  box.origin = volume.grid.position(low[0], low[1], low[2]);
  return Metal(operators, volume, plan, box, low, tissue, least_peak);
}

Metal::Metal(Operators& operators, const Volume& volume, const FinePlan& plan, const Grid& box, Index3 first,
             TissueScale tissue, float least_peak)
    : operators_(operators), plan_(plan), first_(first), usual_(tissue), least_peak_(least_peak) {
  for (Volume* const each : {&values_, &peaks_, &mask_, &tissue_, &excess_, &spare_})
    *each = operators.make_volume(box);
  resample(operators_, volume, values_);
  outline(1);
}

void Metal::outline(float push) {
  constexpr float kSurrounding = 1.3F;  // Of the tissue. Most implants lie in bone.
  const Vec3& reach = plan_.metal_reach;
  const auto along = [&](int axis, const Volume& from, const Volume& to) {
    Dilate step{elements_of(from), elements_of(to), {0.5F, 0.5F, 0.5F}};
    step.reach[axis] = static_cast<float>(reach[axis]);
    operators_.apply(step);
  };
  along(0, values_, peaks_);
  along(1, peaks_, spare_);
  along(2, spare_, peaks_);
  static const auto titanium =
      static_cast<float>(Material::titanium().per_mm(kReferenceKev) / Material::water().per_mm(kReferenceKev));
  operators_.apply(SharpenMetal{elements_of(values_), elements_of(peaks_), elements_of(mask_),
                                kSurrounding * usual_.soft, least_peak_, titanium * usual_.contrast * usual_.soft,
                                push});
}

void Metal::lift_out_of(const Volume& volume) {
  constexpr double kSurroundings = 1.5;  // In grains. The tissue under metal is the mean of so much around it.
  const Vec3 deviations = kSurroundings * plan_.grain_in_voxels();
  const Elements values = elements_of(values_), mask = elements_of(mask_), spare = elements_of(spare_);
  const Elements sums = elements_of(tissue_), weights = elements_of(excess_);
  resample(operators_, volume, values_);
  operators_.apply(KeepUnmasked{values, mask, sums});
  operators_.apply(KeepUnmasked{{}, mask, weights});
  blur(operators_, sums, sums, spare, deviations);
  blur(operators_, weights, weights, spare, deviations);
  operators_.apply(SplitMetal{values, mask, sums, weights, usual_.soft});
  cover_in(volume);
}

void Metal::lay_on(const Volume& tissue) {
  resample(operators_, tissue, tissue_);
  operators_.apply(WeightedSum{elements_of(excess_), 1, elements_of(values_), -1, elements_of(tissue_)});
  operators_.apply(Multiply{elements_of(excess_), elements_of(mask_)});
  operators_.apply(WeightedSum{elements_of(values_), 1, elements_of(tissue_), 1, elements_of(excess_)});
}

const Volume& Metal::hardness() const {
  operators_.apply(Fill{elements_of(spare_), 0});
  add_hardness(spare_, {});
  return spare_;
}

void Metal::add_hardness(const Volume& hardness, Index3 first) const {
  const auto value = [](const Material& material) { return static_cast<float>(material.per_mm(kReferenceKev)); };
  const auto slope = [&](const Material& metal) {
    return static_cast<float>(hardness_of(metal)) / (value(metal) - value(Material::water()));
  };
  static const AddMetalHardness metals{.titanium = value(Material::titanium()),
                                       .steel = value(Material::steel()),
                                       .titanium_slope = slope(Material::titanium()),
                                       .steel_slope = slope(Material::steel())};
  AddMetalHardness step = metals;
  step.excess = elements_of(excess_);
  step.peaks = elements_of(peaks_);
  step.whole = elements_of(hardness);
  step.first = first;
  operators_.apply(step);
}

void Metal::improve(const ProjectionStack& residuals, float step) {
  // Its rays are hardened, so it takes a longer step than tissue would.
  constexpr float kLongerStep = 1.25F, kPull = 0.75F, kEdge = 3, kPush = 1.2F;
  constexpr double kGuideBlur = 0.7;  // In grains.
  const Elements values = elements_of(values_), spare = elements_of(spare_), guide = elements_of(peaks_);
  operators_.fdk(residuals, spare_, residuals.all_views(), plan_.filter, true);
  operators_.apply(WeightedSum{values, 1, values, kLongerStep * step, spare});
  blur(operators_, values, guide, spare, kGuideBlur * plan_.grain_in_voxels());
  const float per_edge = 1 / (kEdge * usual_.soft);
  SmoothAlongEdges smooth{values, guide, values, spare, {kPull, kPull, kPull}, {per_edge, per_edge, per_edge}};
  operators_.apply(smooth);
  smooth.from = spare;
  smooth.to = values;
  operators_.apply(smooth);
  outline(kPush);
}

void Metal::cover_in(const Volume& volume) const {
  operators_.apply(PasteMasked{elements_of(tissue_), elements_of(mask_), elements_of(volume), first_});
}

void Metal::put_back_in(const Volume& volume) const {
  operators_.apply(PasteMasked{elements_of(values_), elements_of(mask_), elements_of(volume), first_});
}

}  // namespace conestream
