#pragma once

#include <span>
#include <vector>

#include "simulator/shadow.hpp"

namespace conestream::simulation {

/// Follows one view's rays through shapes, and says how much of each substance they cross. One thread may use it.
class Tracer {
 public:
  /// Each of the `parts` takes the place of those before it. The `added` shapes add to whatever is there.
  Tracer(std::span<const Shape> parts, std::span<const Shape> added, const Pose& pose, int columns, int rows);

  /// Gives the line integrals of the row's columns in the returned runs, which rise. The other rays cross nothing, and
  /// their places in `integrals` are left alone.
  const std::vector<PixelRun>& trace(int row, std::span<Amounts> integrals);

 private:
  /// Neighbouring rays cross much the same shapes, so this many are followed side by side, in loops without branches.
  static constexpr int kBundle = 32;
  using Bundle = std::array<float, kBundle>;

  struct Solid {
    Shadow shadow;
    Amounts per_mm;
    bool is_added;
    PixelRun reach;  ///< In the present row.
  };

  /// One stretch on each ray of a bundle. A ray without one has a stretch of no length, at the source.
  struct Stretches {
    Bundle from, to;
  };

  /// Gives the length that the parts above have left of a part's stretches, and counts those as taken from now on.
  Bundle claim(Stretches joined);

  /// False if no shape is in the bundle's way.
  bool trace_bundle(int row, PixelRun bundle, std::span<Amounts> integrals);

  Pose pose_;
  int columns_, rows_;
  std::vector<Solid> solids_;  ///< The topmost part first.
  std::vector<const Solid*> in_row_;
  std::vector<float> lengths_mm_;  ///< Of the row's rays.
  std::vector<Stretches> taken_;   ///< On each ray, they do not touch.
  std::vector<PixelRun> runs_;
};

}  // namespace conestream::simulation
