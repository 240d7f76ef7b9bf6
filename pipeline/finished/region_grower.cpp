#include "pipeline/finished/region_grower.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/error.hpp"
#include "core/support/memory.hpp"
#include "cpu/regions/region_backend.hpp"
#include "gpu/device.hpp"
#include "gpu/regions/region_backend.hpp"
#include "pipeline/finished/region_filling.hpp"
#include "stages/regions/grow_request.hpp"

namespace conestream {
namespace {

/// Enough for most anatomy, so that moving a slider allocates nothing: freeing on a GPU waits for every stream.
constexpr std::size_t kUsualRunsInWord = 4;

std::unique_ptr<RegionBackend> backend_for(Location location) {
  if constexpr (gpu::kBuilt) {
    if (location == Location::gpu) return gpu::make_region_backend();
  }
  return cpu::make_region_backend();
}

Region describe(Mask mask, ValueRange range, const RegionSums& sums, double reference) {
  const Grid grid = mask.grid;
  const Box whole = Box::around(grid), box = mask.layout.box;
  const auto count = static_cast<double>(sums.count);
  const double mean_difference = sums.differences / count;
  Region region{std::move(mask), range, sums.count};
  region.millilitres = count * std::abs(dot(grid.step[0], cross(grid.step[1], grid.step[2]))) / 1000;
  region.mean = reference + mean_difference;
  region.deviation = std::sqrt(std::max(sums.squares / count - mean_difference * mean_difference, 0.0));
  region.bounds = sums.bounds;
  region.centroid = {sums.indices[0] / count, sums.indices[1] / count, sums.indices[2] / count};
  region.centroid_mm = grid.position(region.centroid.x, region.centroid.y, region.centroid.z);
  for (const auto corner : {&Box::first, &Box::last}) {
    for (int axis = 0; axis < 3; ++axis) {
      const int reach = (sums.bounds.*corner)[axis];
      if (reach == (whole.*corner)[axis]) {
        region.touches_edge = true;
      } else if (reach == (box.*corner)[axis]) {
        region.touches_box = true;
      }
    }
  }
  return region;
}

/// One back end and its buffers.
class Workspace {
 public:
  explicit Workspace(Location location) : backend_(backend_for(location)) {}

  Region grow(const Volume& volume, const GrowRequest& request) {
    const MaskLayout layout = MaskLayout::of(search_box(request, volume.grid));
    const std::vector<Index3> seeds = seed_voxels(request, volume.grid, layout.box);
    const std::vector<double> values = backend_->values_at(volume, seeds);
    const ValueRange range = search_range(request, seeds, values);
    const std::vector<Index3> rivals = rival_voxels(request, volume.grid, layout.box, seeds);
    if (!rivals.empty()) check_rival_values(range, rivals, backend_->values_at(volume, rivals));

    // Buffers are made for the whole volume, so that dragging a box allocates nothing either.
    const std::size_t words = layout.word_count(), most_words = MaskLayout::of(Box::around(volume.grid)).word_count();
    Buffer& bits = unused_mask();
    const RunTable table{reserve<Word>(bits, words, most_words), reserve<Node>(first_nodes_, words, most_words)};
    const std::uint64_t nodes = backend_->threshold(volume, range, layout, table);
    if (nodes > std::numeric_limits<Node>::max()) {
      throw InputError("the voxels in the range form {} runs, and the limit is 2^32: search a smaller box", nodes);
    }
    Node* parents =
        reserve<Node>(parents_, nodes, std::max<std::size_t>(nodes + nodes / 8, most_words * kUsualRunsInWord));
    backend_->keep_seeded(layout, table, parents, seeds, request.connectivity);
    if (!rivals.empty()) {
      const Arena arena = arena_for(layout, table.words, most_words);
      const float depth = usual_depth(backend_->survey_valleys(volume, arena));
      backend_->keep_won(arena, depth, Steps::for_grid(volume.grid, request.connectivity), seeds, rivals);
    }
    RegionSums sums = backend_->measure(volume, layout, table.words, values.front());
    if (request.fill_mm) {
      const Mask on_host{volume.grid, layout, Location::host, allocate_zeros(words * sizeof(Word))};
      backend_->copy_words(static_cast<Word*>(on_host.data.get()), table.words, words);
      fill_in(on_host, sums.bounds, *request.fill_mm);
      backend_->copy_words(table.words, on_host.words(), words);
      sums = backend_->measure(volume, layout, table.words, values.front());
    }
    return describe({volume.grid, layout, volume.location, bits.memory}, range, sums, values.front());
  }

  std::size_t bytes() const {
    return masks_[0].bytes + masks_[1].bytes + first_nodes_.bytes + parents_.bytes + brick_tables_.bytes +
           tolls_.bytes + claims_.bytes;
  }

 private:
  struct Buffer {
    std::shared_ptr<void> memory;
    std::size_t bytes = 0;
  };

  /// Keeps the buffer if it holds `needed` items, and else makes one for `ample`.
  template <class T>
  T* reserve(Buffer& buffer, std::size_t needed, std::size_t ample) {
    if (buffer.bytes < needed * sizeof(T)) {
      buffer = {};
      buffer = {backend_->allocate(ample * sizeof(T)), ample * sizeof(T)};
    }
    return static_cast<T*>(buffer.memory.get());
  }

  Arena arena_for(const MaskLayout& layout, Word* words, std::size_t most_words) {
    constexpr std::size_t kWordsInBrick = kBrickVoxels / kWordBits, kTables = 5;
    Arena arena{layout, words};
    const std::size_t bricks = arena.brick_count(), most_bricks = most_words / kWordsInBrick;
    arena.slots = reserve<Slot>(brick_tables_, kTables * bricks, kTables * most_bricks);
    arena.bricks = arena.slots + bricks;
    arena.due_rounds = arena.bricks + bricks;
    arena.queues = arena.due_rounds + bricks;
    arena.slot_count = backend_->number_bricks(arena);
    const std::size_t voxels = Arena::cell_of(arena.slot_count, 0);
    const std::size_t ample = std::min(voxels + voxels / 2, most_bricks * kBrickVoxels);
    arena.tolls = reserve<Toll>(tolls_, voxels, ample);
    arena.claims = reserve<Claim>(claims_, voxels, ample);
    return arena;
  }

  /// If callers hold both, one becomes theirs alone.
  Buffer& unused_mask() {
    for (Buffer& mask : masks_) {
      // Counting on a copy orders this thread after the one that last let go.
      if (std::shared_ptr(mask.memory).use_count() <= 2) return mask;
    }
    std::swap(masks_[0], masks_[1]);
    return masks_[1] = {};
  }

  std::unique_ptr<RegionBackend> backend_;
  std::array<Buffer, 2> masks_;  ///< One can be shown while the next is grown.
  Buffer first_nodes_, parents_;
  Buffer brick_tables_, tolls_, claims_;
};

}  // namespace

struct RegionGrower::State {
  std::mutex mutex;
  std::optional<Workspace> host, gpu;
};

RegionGrower::RegionGrower() : state_(std::make_unique<State>()) {}
RegionGrower::~RegionGrower() = default;

Region RegionGrower::grow(const Volume& volume, const GrowRequest& request) {
  check_request(request);
  const std::scoped_lock lock(state_->mutex);
  std::optional<Workspace>& workspace = volume.location == Location::gpu ? state_->gpu : state_->host;
  if (!workspace) workspace.emplace(volume.location);
  return workspace->grow(volume, request);
}

std::size_t RegionGrower::working_bytes() const {
  const std::scoped_lock lock(state_->mutex);
  return (state_->host ? state_->host->bytes() : 0) + (state_->gpu ? state_->gpu->bytes() : 0);
}

Volume placed_for(BackendKind backend, const Volume& volume) {
  if constexpr (gpu::kBuilt) {
    if (backend == BackendKind::cuda && volume.location == Location::host) return gpu::upload(volume);
  }
  return volume;
}

Volume to_volume(const Mask& mask) {
  if constexpr (gpu::kBuilt) {
    if (mask.location == Location::gpu) return to_volume(gpu::download(mask));
  }
  const Volume volume = Volume::zeros(mask.grid, PixelType::uint8);
  tbb::parallel_for(0U, static_cast<unsigned>(mask.layout.tile_count()), [&](unsigned tile) {
    for (int word = 0; word < kTileWords; ++word) {
      const Word bits = mask.words()[std::size_t{tile} * kTileWords + word];
      if (bits == 0) continue;
      const auto [i, j, k] = mask.layout.voxel_of(tile, word);
      std::uint8_t* row = &volume.voxels<std::uint8_t>()[mask.grid.offset(i, j, k)];
      for (int bit = 0, last = highest_position(bits); bit <= last; ++bit) row[bit] = bits >> bit & 1;
    }
  });
  return volume;
}

}  // namespace conestream
