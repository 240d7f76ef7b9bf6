#pragma once

#include "core/setup.hpp"
#include "pipeline/operators/operators.hpp"
#include "tools/bench/measures.hpp"

namespace conestream::bench {

struct ProjectionMeasure {
  Times times;
  /// Against the double-precision reference at a sample of rays, as shares of the largest among those.
  double rms_error = 0, max_error = 0;
};

/// The projector's work on a workload. Volumes and stacks stay in the back end's memory, and every time includes the
/// packing of the volume.
class ProjectionBench {
 public:
  ProjectionBench(Setup setup, BackendKind backend, int repeats);

  /// Of the chest phantom with noise in every voxel, so that nothing is skipped as air.
  ProjectionMeasure whole(bool portable_kernel) const;

  /// The same into 20 views, spread over the arc.
  ProjectionMeasure subset() const;

  /// The same with the orbit tilted by 15 degrees.
  ProjectionMeasure tilted() const;

  /// Of the phantom's bones alone.
  ProjectionMeasure sparse() const;

  /// On a grid of 92x92x60 and 1.7 times the width, into views binned by 4: a body that is wider than the field.
  ProjectionMeasure coarse() const;

  /// Of the transpose, on the plain or the tilted orbit.
  Times transpose(bool is_tilted) const;

 private:
  ProjectionStack views(bool is_tilted = false) const;
  ProjectionMeasure measure(const Volume& volume, const ProjectionStack& shape, bool portable_kernel = false) const;

  Setup setup_;
  BackendKind backend_;
  int repeats_;
  Volume chest_;
};

}  // namespace conestream::bench
