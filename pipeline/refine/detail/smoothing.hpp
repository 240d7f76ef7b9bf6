#pragma once

#include "pipeline/operators/operators.hpp"

namespace conestream {

/// Takes noise and fine streaks out of a volume, and leaves its edges.
///
/// Neighbours pull on each other unless a blurred copy shows a step between them that noise cannot explain. Of what
/// that takes away, the broad part is given back, so that a bone or a faint lesion keeps its contrast.
class Smoothing {
 public:
  /// `grain` is the finest detail that is resolved, in voxels along each axis.
  Smoothing(Operators& operators, const Grid& grid, Vec3 grain);

  /// How far voxels above `least` usually lie from the mean of their surroundings: noise, mostly.
  float graininess(const Volume& volume, float least);

  /// `strength` is the pull of a neighbour, and `edge` the step that halves it. `noisy` is overwritten.
  void apply(const Volume& noisy, const Volume& smoothed, float strength, float edge);

 private:
  Operators& operators_;
  Vec3 grain_;
  Volume guide_, spare_;
};

}  // namespace conestream
