#pragma once

#include "pipeline/refine/refiner.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {

/// A coarse C-arm with a field of 250 mm, and few rows so that it is quick. Its volume is in Hounsfield units.
inline Scanner coarse_carm() {
  return {.detector = {.columns = 96, .rows = 20, .pixel_mm = {4, 4}, .values = Values::line_integrals},
          .circle = {785, 1200},
          .angles = even_angles(102, -100, 2),
          .grid = Grid::centered({96, 96, 8}, {2.6, 2.6, 2.6})};
}

inline Setup in_hounsfield(Setup setup) {
  setup.volume.water_per_mm = kWaterPerMm;
  return setup;
}

/// An ellipse of water, 340 by 230 mm and off the axis, with a rod of bone and one of air.
inline Phantom wide_body(double per_mm = kWaterPerMm) {
  Phantom body;
  body.parts.push_back(Shape::cylinder({12, -8, 0}, {170, 115, 300}, per_mm));
  body.parts.push_back(Shape::cylinder({0, 50, 0}, {18, 18, 300}, 2.515 * per_mm).of(Substance::bone));
  body.parts.push_back(Shape::cylinder({-50, -40, 0}, {14, 14, 300}, 0));
  return body;
}

struct BothVolumes {
  Reconstruction quick;
  Refinement refined;
};

inline BothVolumes refine(const Setup& setup, const std::vector<Frame>& frames, BackendKind backend) {
  BothVolumes both{reconstruct(setup, frames, backend)};
  if (!both.quick.to_refine) throw std::logic_error("the scan is not to be refined");
  both.refined = Refiner(backend).refine(*both.quick.to_refine);
  return both;
}

inline BothVolumes refine(const Simulator& simulator, BackendKind backend) {
  return refine(simulator.setup(), raw_frames(simulator), backend);
}

/// The largest error in wide_body()'s water, at places all over the field. NaN if one of them has a NaN.
inline double worst_water_error(const Volume& volume, double water = 0) {
  double worst = 0;
  for (const Vec3 at : {Vec3{0, 0, 0}, {85, 0, 0}, {-90, 10, 0}, {20, -85, 0}, {55, 60, 0}, {-55, 55, 0}}) {
    const double error = std::abs(mean_near(volume, at, 10) - water);
    if (std::isnan(error)) return error;
    worst = std::max(worst, error);
  }
  return worst;
}

inline bool has_finding(const Findings& findings, std::string_view code) {
  return std::ranges::count(findings.all(), code, &Finding::code) > 0;
}

}  // namespace conestream::test
