#include "pipeline/refine/views/view_loader.hpp"

#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>

#include <algorithm>

#include "pipeline/backend_factory.hpp"
#include "pipeline/refine/arrays.hpp"
#include "stages/frames/rings.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

/// The back end is used for its corrections alone. So it gets the whole panel, as for rings, and next to no volume.
Setup for_corrections(const Setup& setup) {
  Setup plain = setup;
  const Grid& grid = setup.volume.grid;
  plain.volume.grid = Grid::centered({1, 1, 1}, grid.voxel_mm(), ScanPlan(setup).field().body().center());
  plain.corrections.rings = true;
  return plain;
}

int batch_views_for(const ScanPlan& plan) {
  constexpr int kBatchPixels = 24'000'000, kMostViews = 64;
  return std::min(std::clamp(kBatchPixels / plan.layout().raw_pixels(), 2, kMostViews), plan.views());
}

}  // namespace

ViewLoader::ViewLoader(const Setup& setup, BackendKind kind)
    : removes_rings_(setup.corrections.rings),
      plan_(for_corrections(setup)),
      tables_(setup.detector, setup.beam.is_stated() ? WaterCurve{} : water_curve_of(setup.corrections)),
      batch_views_(batch_views_for(plan_)),
      backend_(make_backend(kind, plan_, {.batch_views = batch_views_, .gpu = setup.gpu.devices.front()})) {
  backend_->set_pixel_tables(tables_);
  for (auto& buffer : buffers_) buffer = backend_->allocate_host(batch_views_ * plan_.layout().frame_bytes());
}

std::vector<BatchView> ViewLoader::stage(std::span<const MeasuredFrame> frames, int buffer,
                                         const ProjectionStack& kept) const {
  std::vector<BatchView> batch(frames.size());
  tbb::parallel_for(0, static_cast<int>(frames.size()), [&](int index) {
    const MeasuredFrame& frame = frames[index];
    void* const place = static_cast<std::byte*>(buffers_[buffer].get()) + index * plan_.layout().frame_bytes();
    const ViewPlan plan{.panel_rows = {0, plan_.layout().binned_rows - 1}};
    batch[index] = stage_frame(frame.load(), frame.correction, tables_, plan, place);
    batch[index].kept = kept.view(index);
  });
  return batch;
}

MeasuredViews ViewLoader::load(Operators& operators, const MeasuredScan& scan, const ScanShape& shape, int binning,
                               const std::function<void(double)>& advance) {
  const int columns = std::max(shape.columns / binning, 1), rows = std::max(shape.rows / binning, 1);
  const int views = static_cast<int>(scan.frames.size());
  const ProjectionStack stack =
      operators.make_stack(columns, rows, poses_for({shape.columns, shape.rows, shape.poses}, columns, rows));
  const ProjectionStack whole =
      operators.make_stack(shape.columns, shape.rows, std::vector(batch_views_, shape.poses.front()));
  const Volume mean_view = operators.make_volume({{shape.columns, shape.rows, 1}});
  const auto batch_from = [&](int first) {
    return std::span(scan.frames).subspan(std::min(first, views), std::clamp(views - first, 0, batch_views_));
  };

  backend_->begin(plan_.slabs().front());
  std::vector<BatchView> staged = stage(batch_from(0), 0, whole), next;
  for (int first = 0, buffer = 1; first < views; first += batch_views_, buffer = 1 - buffer) {
    const auto correct = [&] {
      backend_->prepare(0, staged, Backend::Depth::line_integrals);
      const Elements corrected{whole.view(0), {shape.columns, shape.rows, static_cast<int>(staged.size())}};
      const Elements merged{stack.view(first), {columns, rows, corrected.size[2]}};
      const bool averages_transmission = tables_.correction().takes_log && binning > 1;
      operators.apply(ShrinkViews{corrected, merged, averages_transmission});
      if (removes_rings_)
        operators.apply(AddViews{corrected, elements_of(mean_view), 1.0F / static_cast<float>(views)});
    };
    tbb::parallel_invoke([&] { next = stage(batch_from(first + batch_views_), buffer, whole); }, correct);
    staged.swap(next);
    advance(std::min(1.0, static_cast<double>(first + batch_views_) / views));
  }
  if (removes_rings_) remove_rings(operators, mean_view, stack);
  return {operators, shape, stack};
}

void ViewLoader::remove_rings(Operators& operators, const Volume& mean_view, const ProjectionStack& stack) const {
  Image<float> mean(mean_view.grid.size[0], mean_view.grid.size[1]);
  mean.pixels = downloaded(operators, mean_view);
  const Volume offsets = uploaded(operators, RingFinder(plan_).offsets(mean).pixels, mean_view.grid.size);
  const Volume merged = operators.make_volume({{stack.columns, stack.rows, 1}});
  operators.apply(ShrinkViews{elements_of(offsets), elements_of(merged)});
  operators.apply(SubtractFromViews{elements_of(stack), elements_of(merged)});
}

}  // namespace conestream
