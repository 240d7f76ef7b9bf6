#pragma once

#include <memory>

#include "calib/scan.hpp"
#include "simulator/simulator.hpp"

namespace conestream::test {

constexpr Circle kCarm{785, 1200};

/// A C-arm whose 384 by 300 mm panel has so many columns. An arc of 360 degrees is a full turn.
inline Setup small_carm(int columns, int views, double arc_deg, const Circle& circle = kCarm,
                        Orientation orientation = {}) {
  const double pitch = 384.0 / columns;
  Setup setup{
      .detector = {
          .columns = columns, .rows = columns * 25 / 32, .pixel_mm = {pitch, pitch}, .orientation = orientation}};
  if (orientation.transpose) std::swap(setup.detector.columns, setup.detector.rows);
  const double step_deg = arc_deg / (std::abs(arc_deg) == 360 ? views : views - 1);
  setup.geometry = circular_geometry(circle, even_angles(views, 10, step_deg), setup.detector);
  setup.volume.grid = Grid::centered({32, 32, 32}, {4, 4, 4});
  return setup;
}

/// What the true scanner records, for someone who believes in another geometry and knows nothing of the spectrum.
inline RecordedScan simulated_scan(const Setup& truth, const Geometry& believed, const Phantom& phantom,
                                   const Exposure& exposure = {}) {
  const auto simulator = std::make_shared<Simulator>(truth, phantom, exposure);
  RecordedScan scan{simulator->setup(), [simulator](int view) { return simulator->frame(view); }};
  scan.setup.geometry = believed;
  scan.setup.corrections.beam_hardening.clear();
  return scan;
}

}  // namespace conestream::test
