#include "pipeline/refine/detail/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace conestream {

Schedule::Schedule(const RefineSettings& settings, const ScanShape& shape, const FinePlan& plan,
                   const FirstLook& look) {
  // These three are shares of the tissue's value.
  constexpr float kQuiet = 0.005F, kLeastEdge = 0.001F, kMetalStreaks = 0.025F;
  // A real panel blurs its noise, so the prediction falls short of it.
  constexpr float kNoiseAllowance = 1.5F;
  constexpr float kStrength = 2.2F, kEdgePerGrain = 0.95F;

  // Anatomy has a grain of its own, which must stay. Streaks from few views must not.
  const bool is_sparse = plan.sparseness > 1;
  const float unwanted = is_sparse ? look.graininess : std::min(look.graininess, kNoiseAllowance * look.noise);
  strength = kStrength * (unwanted < look.graininess ? unwanted / look.graininess : 1);
  edge = std::max(kEdgePerGrain * unwanted, kLeastEdge * look.tissue);

  if (!settings.iterate && !is_sparse) {
    // A clean scan is left as it is.
    strength *= std::clamp(2 * unwanted / (kQuiet * look.tissue) - 1, 0.0F, 1.0F);
  }

  // One pass makes up for the filter's blur and for bone's hardening. Noise needs more.
  passes = settings.iterate || unwanted > kQuiet * look.tissue ? 3 : 1;
  if (shape.lacks_directions || shape.is_irregular) passes = 4;
  if (look.has_metal) {
    passes = 5;
    strength = std::max(strength, kStrength / 2);
    edge = std::hypot(edge, kMetalStreaks * look.tissue);
  }
  if (is_sparse) {
    // A pass over few views is quick, and has to fill in what lies between them.
    constexpr double kSafeStep = 0.8, kPassesPerSparseness = 10, kMostPasses = 24;
    step = static_cast<float>(kSafeStep / plan.sparseness);
    passes = static_cast<int>(std::min(kPassesPerSparseness * plan.sparseness, kMostPasses));
    momentum = 0.8F;
    // Streaks are fainter than noise, but wider.
    strength *= 2.7F;
    edge *= 0.65F;
  }

  const auto smoothing = static_cast<float>(settings.smoothing);
  strength *= smoothing;
  edge *= std::sqrt(std::max(smoothing, 0.01F));
  // Away from the orbit's plane FDK gives thin, wide layers back with the wrong sign. Only smoothing keeps momentum
  // from building them up.
  momentum *= std::min(smoothing, 1.0F);
}

}  // namespace conestream
