#include "pipeline/operators/operators.hpp"

#include <algorithm>
#include <conestream/operators.hpp>
#include <mutex>

#include "library/boundary.hpp"
#include "pipeline/operators/argument_checks.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {

struct detail::OperatorsState {
  ProjectionStack whole;  ///< Without pixels.
  Grid grid;
  Filter filter;
  Operators operators;
  std::mutex mutex;

  /// Calls `work` with the caller's arrays as a stack and a volume.
  template <class Pixel, class Voxel, class Work>
  void run(FloatsView<Pixel> pixels, FloatsView<Voxel> voxels, const ScanOperators::Views& views, const Work& work) {
    const std::scoped_lock lock(mutex);
    with_public_errors([&] {
      ProjectionStack stack = views ? part(*views) : whole;
      Volume volume{grid};
      borrow("the projections", pixels, stack.pixel_count(), stack);
      borrow("the volume", voxels, grid.voxel_count(), volume);
      const std::less<const float*> is_before;
      if (is_before(pixels.values, voxels.values + voxels.count) &&
          is_before(voxels.values, pixels.values + pixels.count)) {
        throw InputError("the volume and the projections share memory");
      }
      work(stack, volume, stack.all_views());
    });
  }

 private:
  ProjectionStack part(const std::vector<int>& views) const {
    check_views(whole, views);
    ProjectionStack stack{whole.columns, whole.rows};
    for (const int view : views) stack.poses.push_back(whole.poses[view]);
    check_size(stack);
    return stack;
  }

  template <class Float, class Holder>
  void borrow(std::string_view what, FloatsView<Float> floats, std::size_t count, Holder& holder) {
    if (floats.count != count) throw InputError("{} must have {} values, not {}", what, count, floats.count);
    if (floats.values == nullptr) throw InputError("{} must not be a null pointer", what);
    if (floats.is_on_gpu) naming(what, [&] { operators.await_foreign(floats.values); });
    holder.location = floats.is_on_gpu ? Location::gpu : Location::host;
    // An operator only reads what came as const.
    holder.data = {std::shared_ptr<void>(), const_cast<float*>(floats.values)};
  }
};

namespace {

using detail::OperatorsState;
using detail::to_point;
using detail::to_vec3;

std::unique_ptr<OperatorsState> make_state(ProjectionStack whole, const Grid& grid, const Filter& filter,
                                           Processor processor, const OperatorOptions& options) {
  return detail::with_public_errors([&] {
    check_size(whole);
    check_poses(whole, whole.all_views());
    check_grid(grid);
    return std::make_unique<OperatorsState>(std::move(whole), grid, filter,
                                            Operators(detail::backend_for(processor), options));
  });
}

}  // namespace

ScanOperators::ScanOperators(const Config& config, Processor processor) {
  const Setup& setup = detail::Access::setup_of(config);
  state_ = make_state({setup.detector.columns, setup.detector.rows, setup.geometry.poses}, setup.volume.grid,
                      setup.filter, processor, {setup.gpu.devices.front(), setup.gpu.memory_limit});
}

ScanOperators::ScanOperators(const std::vector<ViewPose>& poses, int columns, int rows, const VoxelGrid& grid,
                             Processor processor, int gpu) {
  ProjectionStack whole{columns, rows};
  for (const auto& [source, center, column_step, row_step] : poses) {
    whole.poses.push_back({to_vec3(source), to_vec3(center), to_vec3(column_step), to_vec3(row_step)});
  }
  state_ = make_state(std::move(whole), detail::to_grid(grid), {}, processor, {gpu});
}

ScanOperators::ScanOperators(ScanOperators&&) noexcept = default;
ScanOperators& ScanOperators::operator=(ScanOperators&&) noexcept = default;
ScanOperators::~ScanOperators() = default;

Processor ScanOperators::processor() const {
  return state_->operators.kind() == BackendKind::cuda ? Processor::cuda : Processor::cpu;
}

int ScanOperators::columns() const { return state_->whole.columns; }
int ScanOperators::rows() const { return state_->whole.rows; }
std::size_t ScanOperators::pixel_count() const { return state_->whole.pixel_count(); }
VoxelGrid ScanOperators::grid() const { return detail::to_voxel_grid(state_->grid); }

std::vector<ViewPose> ScanOperators::poses() const {
  std::vector<ViewPose> poses(state_->whole.poses.size());
  std::ranges::transform(state_->whole.poses, poses.begin(), [](const Pose& pose) {
    return ViewPose{to_point(pose.source), to_point(pose.center), to_point(pose.column_step), to_point(pose.row_step)};
  });
  return poses;
}

void ScanOperators::project(FloatsView<const float> volume, FloatsView<float> projections, const Views& views) {
  state_->run(projections, volume, views, [&](const ProjectionStack& stack, const Volume& voxels, const auto& all) {
    state_->operators.project(voxels, stack, all);
  });
}

void ScanOperators::backproject(FloatsView<const float> projections, FloatsView<float> volume, const Views& views) {
  state_->run(projections, volume, views, [&](const ProjectionStack& stack, const Volume& voxels, const auto& all) {
    Operators& operators = state_->operators;
    const bool is_copied = operators.kind() == BackendKind::cuda && voxels.location == Location::host;
    const Volume sum = is_copied ? operators.make_volume(voxels.grid) : voxels;
    operators.apply(Fill{elements_of(sum), 0});
    operators.backproject(stack, sum, all);
    if (is_copied) operators.copy(sum, voxels);
  });
}

void ScanOperators::fdk(FloatsView<const float> projections, FloatsView<float> volume, const Views& views) {
  state_->run(projections, volume, views, [&](const ProjectionStack& stack, const Volume& voxels, const auto& all) {
    state_->operators.fdk(stack, voxels, all, state_->filter);
  });
}

}  // namespace conestream
