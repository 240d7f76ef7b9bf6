#pragma once

#include <cmath>

#include "stages/physics/hardening.hpp"
#include "stages/steps/elements.hpp"

namespace conestream {

/// Which pixels of a stack the collimator leaves open.
struct OpenPixels {
  enum Entry { first_column, last_column, nearest_row, entry_count };

  Elements table;  ///< By entry, row and view. Without it, all are open.

  CONESTREAM_HD int entry(Entry which, int row, int view) const { return static_cast<int>(table(which, row, view)); }

  CONESTREAM_HD bool has(int column, int row, int view) const {
    return !table.exists() || (entry(nearest_row, row, view) == row && column >= entry(first_column, row, view) &&
                               column <= entry(last_column, row, view));
  }
};

/// Says what the panel would measure behind a body, and compares that with what it did measure:
///
///     signal = sum over energies of spectrum x exp(-attenuation at that energy) + scatter
///
/// Signals are shares of that in air.
struct RayModel {
  enum ViewFact { spectrum, variance_in_air, fact_count };

  struct Comparison {
    float residual;  ///< What the body lacks along this ray, in attenuation at 70 keV.
    float variance;  ///< Of that, from photon noise. It follows from the prediction, so that it has no noise itself.
    float scatter_to_primary;
  };

  Elements measured;  ///< Minus the logarithm of the signal.
  OpenPixels open;
  Elements view_facts;       ///< By fact and view.
  float variance_scale = 1;  ///< Pixels that merge others have less noise.
  Elements scatter;          ///< Smooth pictures of the whole panel, at any size. It may be absent.
  HardeningTable hardening;  ///< Without values, the beam has one energy.
  bool has_counts = true;    ///< If not, the line integrals are in some unit that says nothing about noise.

  CONESTREAM_HD HardeningTable::Reading predict(int view, float attenuation, float hardness) const {
    if (!hardening.values.exists()) return {attenuation, 1};
    return hardening.read(attenuation, hardness, view_facts(spectrum, view, 0));
  }

  CONESTREAM_HD float scatter_at(int column, int row, int view) const {
    return scatter.stretched(column, row, view, measured.size);
  }

  CONESTREAM_HD Comparison compare(int column, int row, int view, float attenuation, float hardness) const {
    const float air_variance = view_facts(variance_in_air, view, 0) * variance_scale;
    const auto [integral, slope] = predict(view, attenuation, hardness);
    if (!has_counts) return {measured(column, row, view) - integral, air_variance, 0};

    constexpr float kThickest = 30, kScatterError = 0.03F, kLeastSlope = 0.3F;
    const float scattered = scatter_at(column, row, view);
    const float predicted = expf(-lesser(integral, kThickest));
    const float primary = expf(-lesser(measured(column, row, view), kThickest)) - scattered;
    const float variance = (predicted + scattered) * air_variance;
    const float doubt = 2 * sqrtf(variance) + kScatterError * scattered;
    // Hardening makes the measured line integral grow more slowly than the attenuation, by `slope`.
    const float residual = missing_integral(predicted, primary, variance, doubt) / greater(slope, kLeastSlope);
    return {residual, variance / (predicted * predicted), scattered / predicted};
  }

  /// log(predicted / primary), where both signals are well above `doubt`, which is how far `primary` may be off.
  CONESTREAM_HD static float missing_integral(float predicted, float primary, float variance, float doubt) {
    // Noise, or an error in the scatter, can leave a primary that has no logarithm. So both are lifted by the doubt.
    const float lifted = predicted + doubt, lifted_primary = greater(primary + doubt, doubt / 4 + 1e-14F);
    // The logarithm of a noisy signal is too low on average, by this much.
    const float noise_bias = variance / (2 * lifted * lifted);
    const float lifted_difference = logf(lifted / lifted_primary) - noise_bias;
    // Lifting has shrunk the difference by level / (level + doubt). The measured signal sets the level only if it is
    // plainly above the prediction, since its noise would bias the result.
    const float level = greater(predicted, (primary - doubt) / 3);
    // A starved ray has less signal than doubt. It fades out, and the body's own prediction fills in for it.
    const float trust = lesser(level / doubt, 1);
    return lifted_difference * trust * trust * (level + doubt) / level;
  }
};

}  // namespace conestream
