#include "pipeline/stream/lane_team.hpp"

#include <algorithm>
#include <future>
#include <numeric>

#include "gpu/device.hpp"
#include "stages/touched_memory.hpp"

namespace conestream {

LaneTeam::LaneTeam(const Partition& partition, BackendKind kind, bool is_live, const Lane::Load& load,
                   const BackendMaker& make, const LaneTeam* lender)
    : partition_(partition), slab_order_(partition.slab_count()) {
  std::iota(slab_order_.begin(), slab_order_.end(), 0);
  std::ranges::stable_sort(slab_order_, {}, [&](int slab) { return std::abs(2 * slab + 1 - partition.slab_count()); });
  for (const BackendOptions& options : partition.lanes) {
    const bool can_borrow = lender != nullptr && lanes_.size() < lender->lanes_.size();
    lanes_.emplace_back(partition.plan, kind, options, !is_live, load, make,
                        can_borrow ? &lender->lanes_[lanes_.size()] : nullptr);
  }
  if (lender != nullptr) host_volumes_ = lender->host_volumes_;
  // A volume that takes several rounds may be most of the machine's memory, which is too much to pin.
  if (!host_volumes_ && !lanes_[0].backend().shares_host_memory() && partition.rounds() == 1) {
    const auto allocate = [this] { return lanes_[0].backend().allocate_host(Volume{partition_.plan.grid()}.bytes()); };
    host_volumes_ = std::make_shared<BufferPool>(allocate, is_live ? 2 : 1);
  }
  if constexpr (gpu::kBuilt) {
    const auto allocate = [bytes = Volume{partition.plan.grid()}.bytes()] { return gpu::allocate_on_first_gpu(bytes); };
    if (partition.gathers_on_gpu) gpu_volumes_.emplace(allocate, is_live ? 2 : 1);
  }
}

void LaneTeam::begin_round(int round, Backend::Depth depth) {
  const std::scoped_lock lock(preview_mutex_);
  if (preview_) preview_->clear();
  const int first = round * static_cast<int>(lanes_.size());
  busy_lanes_ = std::min(static_cast<int>(lanes_.size()), partition_.slab_count() - first);
  for (int lane = 0; lane < busy_lanes_; ++lane) lanes_[lane].begin(slab_order_[first + lane], depth);
}

void LaneTeam::set_field(const MeasuredField& field) {
  const FieldOfView voxels = field.body().in_voxels(partition_.plan.grid());
  for (int lane = 0; lane < busy_lanes_; ++lane) lanes_[lane].backend().set_field(voxels);
}

void LaneTeam::push(const Contribution& contribution) {
  for (int lane = 0; lane < busy_lanes_; ++lane) lanes_[lane].graph().push(contribution);
}

void LaneTeam::wait_until_loaded() {
  for (int lane = 0; lane < busy_lanes_; ++lane) lanes_[lane].graph().wait_until_loaded();
}

void LaneTeam::drain(std::vector<BatchTimes>& times) {
  for (int lane = 1; lane < busy_lanes_; ++lane) lanes_[lane].graph().flush();
  try {
    std::ranges::copy(lanes_[0].graph().drain(), std::back_inserter(times));
    for (int lane = 1; lane < busy_lanes_; ++lane) lanes_[lane].graph().drain();
  } catch (...) {
    cancel();  // The caller's frames may go once it has the error.
    throw;
  }
}

void LaneTeam::catch_up() {
  for (int lane = 0; lane < busy_lanes_; ++lane) lanes_[lane].catch_up();
}

void LaneTeam::cancel() {
  for (Lane& lane : lanes_) lane.graph().cancel();
}

Volume LaneTeam::take_host_volume() {
  if (lanes_[0].backend().shares_host_memory() && is_resident()) return {};
  Volume volume{partition_.plan.grid()};
  volume.data = host_volumes_ ? host_volumes_->take() : allocate_touched(volume.bytes());
  return volume;
}

Volume LaneTeam::take_gpu_volume() {
  if (!gpu_volumes_) return {};
  return {partition_.plan.grid(), PixelType::float32, Location::gpu, gpu_volumes_->take()};
}

FinishedSlab LaneTeam::finish_round(const Volume& host, const Volume& gathered) {
  const auto finish = [&](int index) {
    Lane& lane = lanes_[index];
    FinishedSlab slab = lane.finish(lane.part_of(host));
    if (gathered.data) lane.backend().download(slab.volume, lane.part_of(gathered));
    return slab;
  };
  std::vector<std::future<FinishedSlab>> others;
  for (int lane = 1; lane < busy_lanes_; ++lane) others.push_back(std::async(std::launch::async, finish, lane));
  FinishedSlab first = finish(0);
  for (auto& other : others) other.get();
  return first;
}

PixelCounts LaneTeam::pixel_counts() {
  PixelCounts counts;
  for (int lane = 0; lane < busy_lanes_; ++lane) counts += lanes_[lane].backend().pixel_counts();
  return counts;
}

int LaneTeam::views_done() const {
  int done = lanes_[0].views_done();
  for (int lane = 1; lane < busy_lanes_; ++lane) done = std::min(done, lanes_[lane].views_done());
  return done;
}

bool LaneTeam::with_partial_volume(const std::function<void(const Volume&, double)>& look) {
  if (is_resident()) return lanes_[0].with_partial_sum(look);
  const std::scoped_lock lock(preview_mutex_);
  if (!lanes_[0].with_partial_sum([](const Volume&, double) {})) return false;
  if (!preview_)
    preview_.emplace(partition_.plan.grid(), partition_.previews_on_gpu ? BackendKind::cuda : BackendKind::cpu);
  look(preview_->of(lanes_, busy_lanes_), 1);
  return true;
}

}  // namespace conestream
