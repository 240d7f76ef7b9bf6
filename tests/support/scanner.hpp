#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "pipeline/stream/reconstructor.hpp"
#include "simulator/simulator.hpp"

namespace conestream::test {

constexpr double kPerHu = kWaterPerMm / 1000;

/// A small scanner whose field of view is 158 mm across. Change what a test is about, then ask for its setup().
struct Scanner {
  Detector detector{.columns = 120, .rows = 72, .pixel_mm = {2, 2}, .values = Values::line_integrals};
  Circle circle{500, 750};
  std::vector<double> angles = even_angles(120, 0, 3);
  Grid grid = Grid::centered({48, 48, 36}, {2, 2, 2});

  Setup setup() const {
    return {.detector = detector, .geometry = circular_geometry(circle, angles, detector), .volume = {grid}};
  }
};

/// The scanner's arc twice: forwards as it stands, and back with its panel shifted the other way.
inline Setup with_opposite_shifts(Scanner scanner) {
  Setup setup = scanner.setup();
  scanner.circle.offset_mm[0] = -scanner.circle.offset_mm[0];
  std::ranges::reverse(scanner.angles);
  setup.geometry = {.poses = setup.geometry.poses};
  std::ranges::copy(scanner.setup().geometry.poses, std::back_inserter(setup.geometry.poses));
  return setup;
}

/// A ball of water with three beads of 1000 HU that no symmetry maps onto each other.
inline Phantom ball_with_beads(double scale = 1) {
  Phantom phantom;
  phantom.add(Shape::sphere({}, 40 * scale, kWaterPerMm / scale));
  for (const Vec3 at : {Vec3{20, 10, 9}, {-14, 18, -11}, {4, -22, 14}}) {
    phantom.add(Shape::sphere(scale * at, 6 * scale, kWaterPerMm / scale));
  }
  return phantom;
}

inline std::vector<Frame> exact_frames(const Setup& setup, const Phantom& phantom) {
  std::vector<Frame> frames;
  frames.reserve(setup.geometry.poses.size());
  for (const Pose& pose : setup.geometry.poses) {
    frames.push_back(to_frame(phantom.project(pose, setup.detector.columns, setup.detector.rows)));
  }
  return frames;
}

inline std::vector<Frame> raw_frames(const Simulator& simulator) {
  std::vector<Frame> frames(simulator.setup().geometry.views());
  for (int view = 0; Frame& frame : frames) frame = simulator.frame(view++);
  return frames;
}

inline Projection projection_of(const std::vector<Frame>& frames, int view) {
  return {view, [frame = frames[view]] { return frame; }};
}

inline Reconstruction reconstruct(const Setup& setup, const std::vector<Frame>& frames, BackendKind backend) {
  Reconstructor reconstructor(setup, backend, Reconstructor::Feed::stored);
  reconstructor.begin();
  for (int view = 0; view < std::ssize(frames); ++view) reconstructor.add(projection_of(frames, view));
  return reconstructor.finish();
}

inline void for_each_voxel(const Volume& volume, const std::function<void(Vec3 position, float value)>& function) {
  const Grid& grid = volume.grid;
  for (int k = 0; k < grid.size[2]; ++k) {
    for (int j = 0; j < grid.size[1]; ++j) {
      for (int i = 0; i < grid.size[0]; ++i)
        function(grid.position(i, j, k), volume.voxels<float>()[grid.offset(i, j, k)]);
    }
  }
}

inline double mean_near(const Volume& volume, Vec3 point, double radius) {
  double sum = 0, count = 0;
  for_each_voxel(volume, [&](Vec3 at, float value) {
    if (norm(at - point) < radius) sum += value, ++count;
  });
  return sum / count;
}

/// NaN if either has one.
template <class A, class B>
double largest_difference(const A& a, const B& b) {
  return std::transform_reduce(
      a.begin(), a.end(), b.begin(), 0.0, [](double x, double y) { return std::isnan(y) ? y : std::max(x, y); },
      [](double x, double y) { return std::abs(x - y); });
}

inline double largest_difference_hu(const Volume& a, const Volume& b) {
  return largest_difference(a.voxels<float>(), b.voxels<float>()) / kPerHu;
}

}  // namespace conestream::test
