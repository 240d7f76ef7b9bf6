#include "pipeline/refine/detail/smoothing.hpp"

#include <algorithm>
#include <cmath>

#include "core/support/statistics.hpp"
#include "pipeline/refine/arrays.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

constexpr double kGuideBlur = 0.8, kBroadBlur = 1.6;  // In grains.

}  // namespace

Smoothing::Smoothing(Operators& operators, const Grid& grid, Vec3 grain)
    : operators_(operators), grain_(grain), guide_(operators.make_volume(grid)), spare_(operators.make_volume(grid)) {}

float Smoothing::graininess(const Volume& volume, float least) {
  constexpr int kSamples = 60'000;
  blur(operators_, elements_of(volume), elements_of(guide_), elements_of(spare_), kGuideBlur * grain_);
  const std::vector<float> values = samples_of(operators_, elements_of(volume), kSamples);
  const std::vector<float> means = samples_of(operators_, elements_of(guide_), kSamples);
  std::vector<float> differences;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (means[index] > least) differences.push_back(values[index] - means[index]);
  }
  return robust_deviation(std::move(differences));
}

void Smoothing::apply(const Volume& noisy, const Volume& smoothed, float strength, float edge) {
  const Elements guide = elements_of(guide_), spare = elements_of(spare_), result = elements_of(smoothed);
  blur(operators_, elements_of(noisy), guide, spare, kGuideBlur * grain_);
  SmoothAlongEdges step{.noisy = elements_of(noisy), .guide = guide, .to = guide};
  for (int axis = 0; axis < 3; ++axis) {
    step.pull[axis] = static_cast<float>(strength * grain_[axis] * grain_[axis]);
    step.per_edge[axis] = static_cast<float>(grain_[axis] / edge);
  }
  // The steps go to and fro between two volumes. A stronger pull reaches further, and so needs more of them.
  constexpr float kPairsPerPull = 1.2F, kMostPairs = 16;
  const float pull = std::ranges::max(step.pull);
  const auto pairs = static_cast<int>(std::min(std::ceil(0.5F + kPairsPerPull * pull), kMostPairs));
  for (int index = 0; index < 2 * pairs; ++index) {
    step.from = step.to;
    step.to = index % 2 == 0 ? spare : result;
    operators_.apply(step);
  }
  const Elements removed = elements_of(noisy);
  operators_.apply(WeightedSum{removed, 1, removed, -1, result});
  blur(operators_, removed, guide, spare, kBroadBlur * grain_);
  operators_.apply(WeightedSum{result, 1, result, 1, guide});
}

}  // namespace conestream
