#pragma once

#include <memory>
#include <span>

#include "core/volume.hpp"
#include "pipeline/backend_choice.hpp"
#include "stages/frames/open_field.hpp"
#include "stages/physics/spectrum.hpp"
#include "stages/projection/projection_stack.hpp"

namespace conestream {

/// One exposure whose scatter is wanted.
struct ScatterView {
  Pose pose;
  const Spectrum* spectrum = nullptr;  ///< Views with the same kV share one.
  OpenField lit;                       ///< The pixels at which the tube shines.
};

/// Says how much scatter a body sends to the panel, multiple scatter included. It keeps its tables and buffers from
/// call to call. One thread at a time may use it.
class ScatterEstimator {
 public:
  /// A rough estimate has an error of 2 to 4%, and a fine one of about 1%. docs/scatter.md has their times.
  enum class Effort { rough, fine };

  ScatterEstimator(BackendKind kind, int gpu);
  ~ScatterEstimator();

  /// `body` is attenuation per mm at kReferenceKev, in host memory, on a coarse grid along the world's axes. Its
  /// materials follow from its values. The views are in the order of the scan, on a panel of `columns` by `rows`.
  ///
  /// Returns a small, smooth picture for each view, in host memory, whose pixels divide the panel evenly. Each is the
  /// scatter without a grid, as a share of that pixel's signal in air. The same arguments give the same result.
  ProjectionStack estimate(const Volume& body, std::span<const ScatterView> views, int columns, int rows,
                           Effort effort);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace conestream
