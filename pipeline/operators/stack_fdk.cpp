#include "pipeline/operators/stack_fdk.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "core/error.hpp"
#include "pipeline/backend_factory.hpp"
#include "pipeline/operators/argument_checks.hpp"

namespace conestream {

Setup StackFdk::setup_for(const ProjectionStack& stack, Views views, const Grid& grid, const Filter& filter) {
  constexpr std::size_t kFewestViews = 3;  // They define a circle.
  if (views.size() < kFewestViews) throw InputError("FDK needs a whole arc, not {} views", views.size());
  for (int axis = 0; axis < 3; ++axis) {
    constexpr double kLeastCosine = 1 - 1e-12;
    if (normalized(grid.step[axis])[axis] < kLeastCosine) {
      throw InputError("FDK needs a volume whose indices rise along the scanner's x, y and z, in that order");
    }
  }
  Setup setup;
  const Pose& first = stack.poses[views[0]];
  setup.detector.columns = stack.columns;
  setup.detector.rows = stack.rows;
  setup.detector.pixel_mm = {norm(first.column_step), norm(first.row_step)};
  setup.detector.values = Values::line_integrals;
  for (const int view : views) setup.geometry.poses.push_back(stack.poses[view]);
  setup.volume.grid = grid;
  setup.volume.mask_outside = false;
  setup.filter = filter;
  setup.corrections.truncation = false;
  return setup;
}

StackFdk::StackFdk(Setup setup, bool fades_rows, BackendKind kind, BackendOptions options, std::size_t most_gpu_bytes)
    : setup_(std::move(setup)), plan_(setup_), batch_views_(best_batch_views(kind, plan_)), views_(plan_.views()) {
  if (fades_rows) plan_.fade_rows();
  tbb::parallel_for(0, plan_.views(), [&](int view) { views_[view].plan = plan_.plan_view(view); });
  // Larger batches are hardly faster here, and refinement needs the memory.
  constexpr int kMostBatchViews = 64;
  options.batch_views = std::min(batch_views_, kMostBatchViews);
  options.slots = 1;
  const MemoryModel need = memory_model(kind, plan_, options.gpu);
  while (options.batch_views > 1 && need(options).gpu > most_gpu_bytes) options.batch_views /= 2;
  check_gpu_limit(need(options).gpu, most_gpu_bytes, "FDK");
  batch_views_ = options.batch_views;
  backend_ = make_backend(kind, plan_, options);
}

void StackFdk::reconstruct(const ProjectionStack& stack, Views views, const Volume& volume) {
  for (std::size_t index = 0; index < views.size(); ++index) views_[index].line_integrals = stack.view(views[index]);
  backend_->begin(plan_.slabs().front());
  for (std::span<const BatchView> rest = views_; !rest.empty();) {
    const auto batch = rest.first(std::min<std::size_t>(batch_views_, rest.size()));
    rest = rest.subspan(batch.size());
    backend_->prepare(0, batch, Backend::Depth::filtered);
    if (!rest.empty()) backend_->backproject(0);
  }
  backend_->finish(std::array{0}, volume.voxels<float>());
}

}  // namespace conestream
