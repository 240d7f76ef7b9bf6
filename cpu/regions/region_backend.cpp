#include "cpu/regions/region_backend.hpp"

#include <tbb/parallel_for.h>

#include <atomic>

#include "core/support/memory.hpp"
#include "cpu/regions/contest.hpp"
#include "cpu/regions/region_tiles.hpp"

namespace conestream::cpu {
namespace {

unsigned band_count(const MaskLayout& layout) { return layout.tiles[1] * layout.tiles[2]; }

template <class Work>
void for_each_tile(const MaskLayout& layout, const Work& work) {
  tbb::parallel_for(0U, static_cast<unsigned>(layout.tile_count()), work);
}

class CpuRegionBackend final : public RegionBackend {
 public:
  std::shared_ptr<void> allocate(std::size_t bytes) override { return allocate_zeros(bytes); }

  void copy_words(Word* to, const Word* from, std::size_t count) override { std::copy_n(from, count, to); }

  std::vector<double> values_at(const Volume& volume, std::span<const Index3> voxels) override {
    std::vector<double> values;
    visit_pixel_type(volume.type, [&]<class T>(T) {
      for (const Index3& voxel : voxels) values.push_back(*Voxels<T>(volume).at(voxel));
    });
    return values;
  }

  std::uint64_t threshold(const Volume& volume, ValueRange range, const MaskLayout& layout, RunTable table) override {
    std::atomic<std::uint64_t> nodes = kFirstRunNode;
    tbb::parallel_for(0U, band_count(layout),
                      [&](unsigned band) { threshold_band(volume, range, layout, table, band, nodes); });
    return nodes;
  }

  void keep_seeded(const MaskLayout& layout, RunTable table, Node* parents, std::span<const Index3> seeds,
                   int connectivity) override {
    const Forest<SharedNodes> forest{parents};
    parents[kSeedNode] = kSeedNode;
    for_each_tile(layout, [&](unsigned tile) { join_within_tile(table, tile, connectivity, parents); });
    for (const Index3& seed : seeds) plant_seed(layout, table, seed, forest);
    for_each_tile(layout, [&](unsigned tile) { join_across_seams(layout, table, tile, connectivity, forest); });
    for_each_tile(layout, [&](unsigned tile) {
      const std::size_t first = std::size_t{tile} * kTileWords;
      for (std::size_t word = first; word < first + kTileWords; ++word) {
        table.words[word] = seeded_bits(table[word], forest);
      }
    });
  }

  Slot number_bricks(const Arena& arena) override { return cpu::number_bricks(arena); }

  DepthCounts survey_valleys(const Volume& volume, const Arena& arena) override {
    return cpu::survey_valleys(volume, arena);
  }

  void keep_won(const Arena& arena, float usual_depth, const Steps& steps, std::span<const Index3> seeds,
                std::span<const Index3> rivals) override {
    cpu::keep_won(arena, usual_depth, steps, seeds, rivals);
  }

  RegionSums measure(const Volume& volume, const MaskLayout& layout, const Word* words, double reference) override {
    std::vector<RegionSums> parts(band_count(layout));
    tbb::parallel_for(0U, band_count(layout),
                      [&](unsigned band) { parts[band] = measure_band(volume, layout, words, band, reference); });
    RegionSums sums;
    for (const RegionSums& part : parts) sums.merge(part);
    return sums;
  }
};

}  // namespace

std::unique_ptr<RegionBackend> make_region_backend() { return std::make_unique<CpuRegionBackend>(); }

}  // namespace conestream::cpu
