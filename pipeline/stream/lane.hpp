#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "pipeline/backend_factory.hpp"
#include "pipeline/stream/view_graph.hpp"
#include "stages/backend.hpp"

namespace conestream {

/// One back end and the flow graph that feeds it, working on one slab at a time.
class Lane {
 public:
  using Load = std::function<BatchView(const Contribution&, int slab, void* buffer)>;

  /// `lender`, if any, is an idle lane for the same panel. Its frame buffers are used if there are enough.
  Lane(const ScanPlan& plan, BackendKind kind, const BackendOptions& options, bool fixed_batches, Load load,
       const BackendMaker& make, const Lane* lender);

  Backend& backend() { return *backend_; }
  ViewGraph& graph() { return graph_; }
  const Slab& slab() const { return plan_.slabs()[slab_]; }
  /// The open slab's voxels in the whole volume. None if that has no data.
  std::span<float> part_of(const Volume& whole) const;
  int views_done() const { return views_done_; }

  /// Runs every kernel once. CUDA loads each at its first launch, which would delay the first scan.
  void warm_up(const Detector& detector);

  /// These three need the graph to be idle. The last batches of a flush are held back, so that finish() can overlap
  /// them with the download. If more views are to be pushed instead, catch_up() must come first.
  void begin(int slab, Backend::Depth depth);
  void catch_up();
  FinishedSlab finish(std::span<float> host);

  /// From any thread. See Reconstructor::with_partial_volume().
  bool with_partial_sum(const std::function<void(const Volume& sum, double per_mm)>& look);

 private:
  /// Unlike a plain mutex, it does not let a thread that locks again at once starve one that waits.
  class FairMutex {
   public:
    void lock() {
      const std::scoped_lock next_in_line(queue_);
      owner_.lock();
    }
    void unlock() { owner_.unlock(); }

   private:
    std::mutex queue_, owner_;
  };

  Interval take(const ViewGraph::Prepared& batch);
  Interval backproject(const ViewGraph::Prepared& batch);

  const ScanPlan& plan_;
  int batch_views_;
  std::unique_ptr<Backend> backend_;
  std::shared_ptr<void> frame_memory_;
  int slab_ = 0;
  Backend::Depth depth_ = Backend::Depth::filtered;
  std::vector<ViewGraph::Prepared> held_;
  FairMutex sum_mutex_;
  double weight_deg_ = 0;
  std::atomic<int> views_done_ = 0;
  ViewGraph graph_;  // Last, so that it stops before what it uses goes.
};

}  // namespace conestream
