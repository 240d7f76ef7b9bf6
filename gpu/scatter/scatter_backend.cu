#include <algorithm>
#include <utility>

#include "gpu/runtime.cuh"
#include "gpu/scatter/scatter_backend.hpp"
#include "stages/scatter/detection.hpp"

namespace conestream::gpu {
namespace {

using scatter::Photon;
using scatter::Scene;

constexpr int kThreads = 128;

/// Appends photons in any order. It counts those that it has no room for, too.
struct Queue {
  Photon* photons;
  unsigned* count;
  unsigned room;

  __device__ void operator()(const Photon& photon) const {
    const unsigned place = atomicAdd(count, 1);
    if (place < room) photons[place] = photon;
  }
};

struct Nowhere {
  __device__ void operator()(const Photon& /*photon*/) const {}
};

__device__ int thread_number() { return static_cast<int>(blockIdx.x * kThreads + threadIdx.x); }

__global__ void outlook_kernel(Scene scene, scatter::Outlook* outlooks) {
  const int index = thread_number(), cells = scene.cells.count;
  if (index < scene.key_count * cells) outlooks[index] = scatter::outlook_from(scene, index / cells, index % cells);
}

__global__ void trial_kernel(Scene scene, int photons, float* collisions) {
  const int index = thread_number();
  if (index < scene.key_count * photons) collisions[index] = emit(scene, index / photons, index % photons, Nowhere());
}

/// `first` counts through all key views, which have `photons` each.
__global__ void emission_kernel(Scene scene, int photons, int first, int count, Queue collisions) {
  const int index = first + thread_number();
  if (thread_number() < count) emit(scene, index / photons, index % photons, collisions);
}

__global__ void scatter_kernel(Scene scene, const Photon* photons, int count, Queue detected, Queue collisions) {
  if (thread_number() < count) scatter_at(scene, photons[thread_number()], detected, collisions);
}

/// A thread has one ray.
__global__ void detection_kernel(Scene scene, const Photon* photons, int count, unsigned long long* tallies) {
  const int index = thread_number() / scatter::kRays;
  if (index >= count) return;
  const Photon photon = photons[index];
  const auto detection = scatter::detect<1>(scene, photon, thread_number() % scatter::kRays);
  atomicAdd(&tallies[photon.key * scene.tallies_per_key() + detection.first_tally],
            static_cast<unsigned long long>(detection.signals[0]));
}

class GpuScatter final : public scatter::ScatterBackend {
 public:
  explicit GpuScatter(int device) : device_(device) {}

  void load(const Scene& scene) override {
    const OnDevice on(device_);
    const std::size_t table_rows = scene.level_count * scatter::kMaterials;
    scene_ = scene;
    scene_.body.voxels = upload(voxels_, scene.body.voxels, scene.body.voxel_count);
    scene_.levels = upload(levels_, scene.levels, scene.level_count);
    scene_.deflections = upload(deflections_, scene.deflections, table_rows * (scatter::kQuantiles + 1));
    scene_.signals = upload(signals_, scene.signals, table_rows * scatter::kAngles);
    scene_.emissions = upload(emissions_, scene.emissions, scene.level_count);
    scene_.keys = upload(keys_, scene.keys, scene.key_count);
    const std::size_t cells = scene.key_count * scene.cells.count;
    scene_.outlooks = outlooks_.reserve(cells);
    outlook_kernel<<<blocks_for(cells, kThreads), kThreads, 0, stream_>>>(scene_, outlooks_.data());
    check_launch();
  }

  std::vector<float> try_out(int photons) override {
    const OnDevice on(device_);
    const std::size_t count = scene_.key_count * photons;
    trial_kernel<<<blocks_for(count, kThreads), kThreads, 0, stream_>>>(scene_, photons, trials_.reserve(count));
    check_launch();
    return download(trials_.data(), count, stream_);
  }

  /// Works in rounds. Each scatters the collisions that are waiting, and tops them up with new photons from the tube.
  std::vector<std::int64_t> follow(std::span<const scatter::KeyView> keys, int photons) override {
    const OnDevice on(device_);
    scene_.keys = upload(keys_, keys.data(), keys.size());
    const std::size_t tally_count = keys.size() * scene_.tallies_per_key();
    clear(tallies_.reserve(tally_count), tally_count, stream_);

    const int total = scene_.key_count * photons;
    for (int emitted = 0, waiting = 0; emitted < total || waiting > 0;) {
      const int fresh = std::clamp((kBusyCollisions - waiting) / scatter::kCollisionsPerPhoton, 0, total - emitted);
      const Counts counts = run_round(waiting, photons, emitted, fresh);
      if (counts.detected > 0) {
        detection_kernel<<<blocks_for(counts.detected, kThreads / scatter::kRays), kThreads, 0, stream_>>>(
            scene_, detected_.data(), static_cast<int>(counts.detected),
            reinterpret_cast<unsigned long long*>(tallies_.data()));
        check_launch();
      }
      std::swap(waiting_, next_);
      waiting = static_cast<int>(counts.collisions);
      emitted += fresh;
    }
    return download(tallies_.data(), tally_count, stream_);
  }

 private:
  static constexpr int kBusyCollisions = 1 << 20;

  struct Counts {
    unsigned collisions = 0, detected = 0;
  };

  /// Fills `next_` and `detected_`. A round that overflows them is run again with more room, so no photon is lost.
  Counts run_round(int waiting, int photons, int first, int fresh) {
    for (std::size_t room = 3 * kBusyCollisions / 2;;) {
      next_.reserve(room);
      detected_.reserve(std::max<std::size_t>(room, waiting));
      clear(counts_.data(), 1, stream_);
      const Queue collisions{next_.data(), &counts_.data()->collisions, static_cast<unsigned>(next_.size())};
      const Queue detected{detected_.data(), &counts_.data()->detected, static_cast<unsigned>(detected_.size())};
      if (waiting > 0) {
        scatter_kernel<<<blocks_for(waiting, kThreads), kThreads, 0, stream_>>>(scene_, waiting_.data(), waiting,
                                                                                detected, collisions);
      }
      if (fresh > 0) {
        emission_kernel<<<blocks_for(fresh, kThreads), kThreads, 0, stream_>>>(scene_, photons, first, fresh,
                                                                               collisions);
      }
      check_launch();
      const Counts counts = download(counts_.data(), 1, stream_).front();
      if (counts.collisions <= collisions.room) return counts;
      room = counts.collisions;
    }
  }

  template <class T>
  T* upload(DeviceArray<T>& array, const T* values, std::size_t count) {
    copy(array.reserve(count), values, count, stream_);
    return array.data();
  }

  int device_;
  Stream stream_;
  Scene scene_;  // Points to the GPU's memory.
  DeviceArray<std::int32_t> voxels_;
  DeviceArray<scatter::Level> levels_;
  DeviceArray<scatter::Deflection> deflections_;
  DeviceArray<float> signals_, trials_;
  DeviceArray<scatter::Emission> emissions_;
  DeviceArray<scatter::KeyView> keys_;
  DeviceArray<scatter::Outlook> outlooks_;
  DeviceArray<Photon> waiting_, next_, detected_;
  DeviceArray<Counts> counts_{1};
  DeviceArray<std::int64_t> tallies_;
};

}  // namespace

std::unique_ptr<scatter::ScatterBackend> make_scatter_backend(int device) {
  const OnDevice on(device);
  return std::make_unique<GpuScatter>(device);
}

}  // namespace conestream::gpu
