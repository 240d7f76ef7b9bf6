#pragma once

#include <map>
#include <vector>

#include "core/setup.hpp"
#include "pipeline/backend_choice.hpp"
#include "simulator/beam/primary.hpp"
#include "stages/frames/open_field.hpp"
#include "stages/projection/projection_stack.hpp"

namespace conestream::simulation {

/// What a scanner with a stated beam makes of a phantom, before the panel adds its flaws.
class BeamModel {
 public:
  /// `poses` take the place of the setup's. The scatter is estimated here, on the back end that is named.
  BeamModel(const Setup& setup, const Phantom& phantom, std::vector<Pose> poses, const OpenField& lit,
            BackendKind backend);

  /// Each is a share of the signal in air at the view's own kV. Any thread may ask.
  Image<float> primary(int view) const;
  void add_scatter(int view, Image<float>& signal) const;

  /// For Corrections::beam_hardening, at the scan's median kV. It knows nothing of scatter.
  std::vector<double> water_polynomial() const;

 private:
  /// 0 for a spectrum from a file.
  double kv_of(int view) const;

  BeamSettings beam_;
  int columns_, rows_;
  std::vector<Pose> poses_;
  std::map<double, Spectrum> spectra_;  ///< By kV.
  Primary primary_;
  ProjectionStack scatter_;  ///< Without a grid. It has no views if none passes.
};

}  // namespace conestream::simulation
