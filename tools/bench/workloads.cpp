#include "tools/bench/workloads.hpp"

#include <tbb/parallel_for.h>

#include <cmath>

#include "simulator/simulator.hpp"

namespace conestream::bench {

Workload Workload::scaled(double factor) const {
  Workload other = *this;
  for (int& side : other.size) side = static_cast<int>(std::ceil(side * factor));
  for (int* count : {&other.views, &other.columns, &other.rows}) *count = static_cast<int>(*count * factor);
  other.voxel_mm /= factor, other.pixel_mm /= factor;
  return other;
}

Setup setup_of(const Workload& workload) {
  Setup setup;
  setup.detector = {workload.columns, workload.rows, {workload.pixel_mm, workload.pixel_mm}};
  setup.geometry = circular_geometry(workload.circle, even_angles(workload.views, 0, workload.arc_deg / workload.views),
                                     setup.detector);
  setup.volume = {Grid::centered(workload.size, workload.voxel_mm * Vec3{1, 1, 1}), kWaterPerMm, false};
  return setup;
}

Scan simulate(const Workload& workload, Flaws flaws) {
  Setup setup = setup_of(workload);
  double size_mm = phantom_size_for(setup);
  Exposure exposure;
  if (flaws.real_scanner) {
    setup.geometry = with_sway(setup.geometry, 2);
    setup.detector.air_region = Rectangle{0, 0, std::max(workload.columns / 100, 1), workload.rows};
    exposure = {.flicker = 0.03, .polychromatic = true, .defects = typical_defects(workload.columns, workload.rows)};
    size_mm *= 1.3;
  }
  Phantom phantom = chest(size_mm);
  if (flaws.metal) phantom.add(Shape::cylinder({0.05 * size_mm, 0, 0}, {3, 3, 0.1 * size_mm}, 30 * kWaterPerMm));
  const Simulator simulator(setup, phantom, exposure);
  Scan scan{simulator.setup(), std::vector<Frame>(workload.views)};
  tbb::parallel_for(0, workload.views, [&](int view) { scan.frames[view] = simulator.frame(view); });
  return scan;
}

}  // namespace conestream::bench
