#pragma once

#include <vector>

#include "pipeline/refine/views/measured_views.hpp"

namespace conestream {

/// Nobody states how many photons a count stands for, so that is read off the frames' own graininess.
struct PhotonNoise {
  std::vector<float> air_variances;  ///< For each view, of a pixel's signal in air, which is 1.
  float usual_integral = 0;          ///< The median of the rays through the body.
  float usual_variance = 0;          ///< Of that line integral.
  bool has_counts = true;            ///< False for line integrals that are too large to be logarithms of counts.
};

PhotonNoise measure_photon_noise(Operators& operators, const MeasuredScan& scan, const MeasuredViews& views);

}  // namespace conestream
