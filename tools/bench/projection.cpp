#include "tools/bench/projection.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "reference/reference_projection.hpp"
#include "simulator/noise.hpp"
#include "simulator/phantoms.hpp"
#include "stages/filter/virtual_detector.hpp"

namespace conestream::bench {
namespace {

Volume noisy_chest(const Grid& grid, double size_mm) {
  constexpr double kNoisePerMm = 0.06 * kWaterPerMm;  // From end to end, which is 17 HU rms.
  const Noise noise(1);
  const Volume volume = chest(size_mm).sampled(grid);
  tbb::parallel_for(0, grid.size[2], [&](int k) {
    for (std::size_t voxel = grid.offset(0, 0, k); voxel < grid.offset(0, 0, k + 1); ++voxel) {
      volume.voxels<float>()[voxel] += static_cast<float>(kNoisePerMm * (noise.uniform(voxel) - 0.5));
    }
  });
  return volume;
}

template <class Work>
Times timed(int repeats, const Work& work) {
  Times times;
  for (int run = 0; run <= repeats; ++run) {
    const Stopwatch stopwatch;
    work();
    times.runs.push_back(stopwatch.milliseconds());
  }
  return times;
}

/// Rays that miss the volume do not count.
void find_errors(Operators& operators, const Volume& volume, const ProjectionStack& stack, ProjectionMeasure& measure) {
  constexpr int kViews = 12, kRaysAView = 150, kMostTries = 100'000;
  const Noise noise(2);
  std::vector<double> errors;
  double peak = 0;
  const ProjectionStack here = operators.make_stack(stack.columns, stack.rows, {Pose{}}, Location::host);
  for (int sample = 0; sample < kViews; ++sample) {
    const int view = static_cast<int>(noise.uniform(sample) * stack.views());
    const Pose& pose = stack.poses[view];
    operators.copy({stack.columns, stack.rows, {pose}, stack.location, {stack.data, stack.view(view)}}, here);
    for (int tries = 0, rays = 0; tries < kMostTries && rays < kRaysAView; ++tries) {
      // Aimed at a random voxel, since a small volume's shadow is a small part of the detector.
      const auto drawn = [&](int axis) {
        return noise.branch(sample).uniform(3 * tries + axis) * volume.grid.size[axis];
      };
      const auto shadow = pose.project(volume.grid.position(drawn(0), drawn(1), drawn(2)), stack.columns, stack.rows);
      const int column = static_cast<int>(std::lround(shadow[0])), row = static_cast<int>(std::lround(shadow[1]));
      if (column < 0 || column >= stack.columns || row < 0 || row >= stack.rows) continue;
      const double right = reference::project_ray(volume, pose, stack.columns, stack.rows, column, row);
      errors.push_back(std::abs(here.view(0)[row * stack.columns + column] - right));
      peak = std::max(peak, right);
      ++rays;
    }
  }
  if (peak == 0) return;
  const double squares = std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0);
  measure.rms_error = std::sqrt(squares / static_cast<double>(errors.size())) / peak;
  measure.max_error = std::ranges::max(errors) / peak;
}

}  // namespace

ProjectionBench::ProjectionBench(Setup setup, BackendKind backend, int repeats)
    : setup_(std::move(setup)),
      backend_(backend),
      repeats_(repeats),
      chest_(noisy_chest(setup_.volume.grid, phantom_size_for(setup_))) {}

ProjectionStack ProjectionBench::views(bool is_tilted) const {
  constexpr double kTiltDeg = 15;
  ProjectionStack shape{setup_.detector.columns, setup_.detector.rows, setup_.geometry.poses};
  if (!is_tilted) return shape;
  for (Pose& pose : shape.poses) {
    for (Vec3* part : {&pose.source, &pose.center, &pose.column_step, &pose.row_step}) {
      *part = rotated(*part, {1, 0, 0}, radians(kTiltDeg));
    }
  }
  return shape;
}

ProjectionMeasure ProjectionBench::measure(const Volume& volume, const ProjectionStack& shape,
                                           bool portable_kernel) const {
  Operators operators(backend_, {.portable_kernel = portable_kernel});
  const Volume there = operators.to_backend(volume);
  const ProjectionStack stack = operators.make_stack(shape.columns, shape.rows, shape.poses);
  ProjectionMeasure result{timed(repeats_, [&] { operators.project(there, stack, stack.all_views()); })};
  find_errors(operators, volume, stack, result);
  return result;
}

ProjectionMeasure ProjectionBench::whole(bool portable_kernel) const {
  return measure(chest_, views(), portable_kernel);
}
ProjectionMeasure ProjectionBench::tilted() const { return measure(chest_, views(true)); }

ProjectionMeasure ProjectionBench::subset() const {
  const ProjectionStack all = views();
  ProjectionStack some{all.columns, all.rows};
  const int count = std::min(20, all.views());
  for (int index = 0; index < count; ++index) some.poses.push_back(all.poses[index * all.views() / count]);
  return measure(chest_, some);
}

ProjectionMeasure ProjectionBench::sparse() const {
  const Volume bones = Volume::zeros(chest_.grid, PixelType::float32);
  std::ranges::transform(chest_.voxels<float>(), bones.voxels<float>().begin(),
                         [](float per_mm) { return per_mm > 1.2 * kWaterPerMm ? per_mm : 0; });
  return measure(bones, views());
}

ProjectionMeasure ProjectionBench::coarse() const {
  constexpr std::array kSize{92, 92, 60};
  const double width_mm = 1.7 * chest_.grid.size[0] * chest_.grid.voxel_mm().x;
  Detector detector = setup_.detector;
  detector.binning = 4;
  ProjectionStack binned{detector.columns / detector.binning, detector.rows / detector.binning};
  for (const Pose& pose : setup_.geometry.poses) binned.poses.push_back(Panel::binned(pose, detector).pose);
  return measure(noisy_chest(Grid::centered(kSize, width_mm / kSize[0] * Vec3{1, 1, 1}), 0.8 * width_mm), binned);
}

Times ProjectionBench::transpose(bool is_tilted) const {
  Operators operators(backend_);
  const ProjectionStack shape = views(is_tilted), stack = operators.make_stack(shape.columns, shape.rows, shape.poses);
  const Volume sum = operators.make_volume(chest_.grid);
  operators.project(chest_, stack, stack.all_views());
  return timed(repeats_, [&] { operators.backproject(stack, sum, stack.all_views()); });
}

}  // namespace conestream::bench
