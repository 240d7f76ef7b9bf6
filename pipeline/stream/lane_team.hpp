#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "core/support/buffer_pool.hpp"
#include "gpu/device.hpp"
#include "pipeline/stream/lane.hpp"
#include "pipeline/stream/partition.hpp"
#include "pipeline/stream/slab_preview.hpp"

namespace conestream {

/// All of a partition's lanes as one. In each round every lane takes a slab, and gets every view.
class LaneTeam {
 public:
  /// `lender`, if any, is an idle team for the same panel and volume, whose host memory this one uses.
  LaneTeam(const Partition& partition, BackendKind kind, bool is_live, const Lane::Load& load, const BackendMaker& make,
           const LaneTeam* lender);

  std::deque<Lane>& lanes() { return lanes_; }

  /// The middle slabs come first, since only the first round can be watched.
  void begin_round(int round, Backend::Depth depth);
  void set_field(const MeasuredField& field);  ///< For this round. See Backend::set_field().
  int first_slab() const { return slab_order_.front(); }
  void push(const Contribution& contribution);
  void wait_until_loaded();  ///< See ViewGraph.

  /// Adds the first lane's times to `times`. Pushing on afterwards needs catch_up(), or a new round.
  void drain(std::vector<BatchTimes>& times);
  void catch_up();
  void cancel();

  /// Whether the volume is one slab, on the CPU or the first GPU.
  bool is_resident() const { return partition_.slab_count() == 1 && partition_.lanes[0].gpu == gpu::kFirstGpu; }

  /// Memory for the rounds to fill. None if the back end itself makes the whole volume in host memory.
  Volume take_host_volume();

  /// The same on the first GPU. None unless the partition gathers its slabs there.
  Volume take_gpu_volume();

  /// Finishes this round's slabs and copies them into both volumes. Returns the first lane's.
  FinishedSlab finish_round(const Volume& host, const Volume& gathered);

  PixelCounts pixel_counts();
  int views_done() const;
  bool with_partial_volume(const std::function<void(const Volume& sum, double per_mm)>& look);

 private:
  const Partition& partition_;
  std::vector<int> slab_order_;
  std::deque<Lane> lanes_;
  std::atomic<int> busy_lanes_ = 1;
  std::shared_ptr<BufferPool> host_volumes_;
  std::optional<BufferPool> gpu_volumes_;
  std::mutex preview_mutex_;
  std::optional<SlabPreview> preview_;
};

}  // namespace conestream
