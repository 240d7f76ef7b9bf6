#include <algorithm>

#include "core/support/memory.hpp"
#include "gpu/regions/contest.cuh"
#include "gpu/regions/region_backend.hpp"
#include "gpu/regions/region_kernels.cuh"
#include "gpu/runtime.cuh"

namespace conestream::gpu {
namespace {

constexpr unsigned kSeedsInBlock = 128;

/// A prime, so that each block meets tiles from all over the volume.
constexpr unsigned kMeasuringBlocks = 1021;

class GpuRegionBackend final : public RegionBackend {
 public:
  std::shared_ptr<void> allocate(std::size_t bytes) override { return allocate_on_first_gpu(bytes); }

  void copy_words(Word* to, const Word* from, std::size_t count) override {
    const OnDevice on(kFirstGpu);
    copy(to, from, count, stream_);
    stream_.synchronize();
  }

  std::vector<double> values_at(const Volume& volume, std::span<const Index3> voxels) override {
    const OnDevice on(kFirstGpu);
    stage(voxels);
    visit_pixel_type(volume.type, [&]<class T>(T) {
      gather_values<<<blocks_for(voxels.size(), kSeedsInBlock), kSeedsInBlock, 0, stream_>>>(
          Voxels<T>(volume), seeds_.data(), voxels.size(), values_.data());
    });
    check_launch();
    stream_.synchronize();
    return {values_.data(), values_.data() + voxels.size()};
  }

  std::uint64_t threshold(const Volume& volume, ValueRange range, const MaskLayout& layout, RunTable table) override {
    const OnDevice on(kFirstGpu);
    clear(runs_.data(), 1, stream_);
    visit_pixel_type(volume.type, [&]<class T>(T) {
      threshold_tiles<<<layout.tile_count(), kTileWords, 0, stream_>>>(Voxels<T>(volume), TypedRange<T>(range), layout,
                                                                       table, runs_.data());
    });
    check_launch();
    copy(host_runs_.data(), runs_.data(), 1, stream_);
    stream_.synchronize();
    return kFirstRunNode + *host_runs_.data();
  }

  void keep_seeded(const MaskLayout& layout, RunTable table, Node* parents, std::span<const Index3> seeds,
                   int connectivity) override {
    const OnDevice on(kFirstGpu);
    const Forest<VolumeNodes> forest{parents};
    stage(seeds);
    join_within_tiles<<<layout.tile_count(), kTileWords, 0, stream_>>>(table, connectivity, parents);
    plant_seeds<<<blocks_for(seeds.size(), kSeedsInBlock), kSeedsInBlock, 0, stream_>>>(layout, table, seeds_.data(),
                                                                                        seeds.size(), forest);
    join_across_seams<<<layout.tile_count(), kTileWords, 0, stream_>>>(layout, table, connectivity, forest);
    keep_seeded_runs<<<layout.tile_count(), kTileWords, 0, stream_>>>(table, forest);
    check_launch();
  }

  Slot number_bricks(const Arena& arena) override {
    const OnDevice on(kFirstGpu);
    return contest_.number_bricks(arena);
  }

  DepthCounts survey_valleys(const Volume& volume, const Arena& arena) override {
    const OnDevice on(kFirstGpu);
    return contest_.survey_valleys(volume, arena);
  }

  void keep_won(const Arena& arena, float usual_depth, const Steps& steps, std::span<const Index3> seeds,
                std::span<const Index3> rivals) override {
    const OnDevice on(kFirstGpu);
    std::vector<Index3> starts(seeds.begin(), seeds.end());
    starts.insert(starts.end(), rivals.begin(), rivals.end());
    stage(starts);
    contest_.keep_won(arena, usual_depth, steps, {seeds_.data(), starts.size()}, seeds.size());
  }

  RegionSums measure(const Volume& volume, const MaskLayout& layout, const Word* words, double reference) override {
    const OnDevice on(kFirstGpu);
    const unsigned blocks = std::min<std::size_t>(layout.tile_count(), kMeasuringBlocks);
    visit_pixel_type(volume.type, [&]<class T>(T) {
      measure_tiles<<<blocks, kTileWords, 0, stream_>>>(Voxels<T>(volume), layout, words, reference, parts_.data());
    });
    check_launch();
    copy(host_parts_.data(), parts_.data(), blocks, stream_);
    stream_.synchronize();
    RegionSums sums;
    for (const RegionSums& part : std::span(host_parts_.data(), blocks)) sums.merge(part);
    return sums;
  }

 private:
  /// Kernels read seeds and write their values in pinned memory: they are too few to be worth a copy.
  void stage(std::span<const Index3> seeds) {
    if (seeds.size() > seeds_.size()) {
      values_ = PinnedArray<double>(2 * seeds.size());
      seeds_ = PinnedArray<Index3>(2 * seeds.size());
    }
    std::ranges::copy(seeds, seeds_.data());
  }

  Stream stream_{Stream::Priority::urgent};
  Contest contest_{stream_};
  PinnedArray<Index3> seeds_{kSeedsInBlock};
  PinnedArray<double> values_{kSeedsInBlock};
  DeviceArray<unsigned long long> runs_{1};
  PinnedArray<unsigned long long> host_runs_{1};
  DeviceArray<RegionSums> parts_{kMeasuringBlocks};
  PinnedArray<RegionSums> host_parts_{kMeasuringBlocks};
};

}  // namespace

std::unique_ptr<RegionBackend> make_region_backend() {
  const OnDevice on(kFirstGpu);
  return std::make_unique<GpuRegionBackend>();
}

Mask download(const Mask& mask) {
  const OnDevice on(kFirstGpu);
  const std::size_t words = mask.layout.word_count();
  Mask copied{mask.grid, mask.layout, Location::host, allocate_zeros(words * sizeof(Word))};
  const Stream stream;
  copy(static_cast<Word*>(copied.data.get()), mask.words(), words, stream);
  stream.synchronize();
  return copied;
}

}  // namespace conestream::gpu
