#include "tools/bench/refinement.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "core/error.hpp"
#include "core/support/statistics.hpp"
#include "pipeline/refine/refiner.hpp"
#include "pipeline/stream/reconstructor.hpp"
#include "simulator/simulator.hpp"
#include "stages/plan/scan_plan.hpp"
#include "stages/steps/elements.hpp"

namespace conestream::bench {
namespace {

Simulator scanner_with(const Workload& workload, Patient patient, BackendKind backend) {
  constexpr double kMotionMm = 4;
  Setup setup = setup_of(workload);
  setup.volume.mask_outside = true;
  setup.beam = {.kv = {110}, .filtration = {{"Al", 3}, {"Cu", 0.1}}, .scatter = 0.25};
  if (patient == Patient::moving) setup.refine.motion = true;
  const std::string name = patient == Patient::with_screws ? "spine-screws" : "spine";
  Phantom phantom = phantom_named(name, phantom_size_for(setup, name));
  return {std::move(setup),
          std::move(phantom),
          {.motion_mm = patient == Patient::moving ? kMotionMm : 0, .backend = backend}};
}

/// Cubes of voxels in which the phantom is uniform, as it is for a voxel or two around.
class Patches {
 public:
  explicit Patches(const Simulator& simulator) {
    constexpr int kTries = 20'000;
    constexpr double kInnerShare = 0.8, kSideShare = 0.016;
    const Setup& setup = simulator.setup();
    const Grid& grid = setup.volume.grid;
    const ConvexBody field = ScanPlan(setup).field().body();
    reach_ = std::max(static_cast<int>(kSideShare * field.width_mm() / grid.voxel_mm().x / 2), 1);
    const Noise noise(1);
    for (int attempt = 0; attempt < kTries; ++attempt) {
      Index3 at{};
      for (int axis = 0; axis < 3; ++axis) {
        at[axis] =
            std::min(reach_ + static_cast<int>(noise.uniform(3 * attempt + axis) * (grid.size[axis] - 2 * reach_)),
                     grid.size[axis] - 1);
      }
      const Vec3 point = grid.position(at[0], at[1], at[2]);
      if (!field.contains(field.center() + (point - field.center()) / kInnerShare)) continue;
      const double truth = simulator.phantom().attenuation_at(point);
      bool is_uniform = true;
      for (int corner = 0; corner < 27 && is_uniform; ++corner) {
        const auto way = [&](int digit) { return (digit % 3 - 1) * (reach_ + 2.0); };
        const Vec3 beside = grid.position(at[0] + way(corner), at[1] + way(corner / 3), at[2] + way(corner / 9));
        is_uniform = simulator.phantom().attenuation_at(beside) == truth;
      }
      if (is_uniform) patches_.emplace_back(at, hounsfield_of(truth));
    }
  }

  TissueError error_of(const Volume& hounsfield) const {
    constexpr double kSoft = 150, kMetal = 3000;
    std::vector<double> soft, bone, noise;
    const Elements voxels{hounsfield.voxels<float>().data(), hounsfield.grid.size};
    for (const auto& [at, truth] : patches_) {
      const int side = 2 * reach_ + 1, count = side * side * side;
      double sum = 0, squares = 0;
      for (int index = 0; index < count; ++index) {
        const double error = voxels.nearest(at[0] - reach_ + index % side, at[1] - reach_ + index / side % side,
                                            at[2] - reach_ + index / side / side) -
                             truth;
        sum += error / count;
        squares += error * error / count;
      }
      if (truth > kSoft && truth < kMetal) bone.push_back(std::abs(sum));
      if (std::abs(truth) > kSoft) continue;
      soft.push_back(std::abs(sum));
      noise.push_back(std::sqrt(std::max(squares - sum * sum, 0.0)));
    }
    const auto mean = [](const std::vector<double>& values) {
      return std::accumulate(values.begin(), values.end(), 0.0) /
             static_cast<double>(std::max<std::size_t>(values.size(), 1));
    };
    return {mean(soft), mean(bone), root_mean_square(noise)};
  }

 private:
  int reach_ = 1;
  std::vector<std::pair<Index3, double>> patches_;
};

}  // namespace

RefinementMeasure time_refinement(const Workload& workload, Patient patient, BackendKind backend, int repeats) {
  std::vector<Frame> frames(workload.views);
  const Simulator simulator = scanner_with(workload, patient, backend);
  tbb::parallel_for(0, workload.views, [&](int view) { frames[view] = simulator.frame(view); });
  const Patches patches(simulator);

  const MemoryUse before = memory_use(backend);
  Reconstructor reconstructor(simulator.setup(), backend, Reconstructor::Feed::live);
  Refiner refiner(backend);
  RefinementMeasure measure;
  const auto add = [&](int view) { reconstructor.add({view, [&frame = frames[view]] { return frame; }}); };
  for (int run = 0; run <= repeats; ++run) {
    reconstructor.begin();
    for (int view = 0; view + 1 < workload.views; ++view) add(view);
    while (reconstructor.views_done() + 1 < workload.views) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const Stopwatch since_last_frame;
    add(workload.views - 1);
    const Reconstruction quick = reconstructor.finish();
    if (!quick.to_refine) throw Error("the scan cannot be refined: {}", quick.findings.failure());
    const double quick_ms = since_last_frame.milliseconds();
    const Refinement refined = refiner.refine(*quick.to_refine);
    measure.host_times.runs.push_back(since_last_frame.milliseconds());
    measure.times.runs.push_back(quick_ms + refined.resident_ms);
    measure.quick = patches.error_of(quick.volume);
    measure.refined = patches.error_of(refined.volume);
    measure.passes = refined.facts.passes;
  }
  // The refiner keeps all that it has used, so this is the peak.
  const MemoryUse after = memory_use(backend);
  measure.memory = {after.host_mb - before.host_mb, after.gpu_mb - before.gpu_mb};
  return measure;
}

}  // namespace conestream::bench
