#include "cpu/regions/contest.hpp"

#include <tbb/combinable.h>
#include <tbb/parallel_for.h>

#include <atomic>

#include "cpu/regions/contest_bricks.hpp"

namespace conestream::cpu {
namespace {

template <class Work>
void for_each_slot(const Arena& arena, const Work& work) {
  tbb::parallel_for(Slot{0}, arena.slot_count, work);
}

}  // namespace

Slot number_bricks(const Arena& arena) {
  tbb::parallel_for(0U, arena.brick_count(),
                    [&](unsigned brick) { arena.slots[brick] = arena.is_empty(brick) ? kNoSlot : 0; });
  Slot count = 0;
  for (unsigned brick = 0; brick < arena.brick_count(); ++brick) {
    if (arena.slots[brick] == kNoSlot) continue;
    arena.slots[brick] = count;
    arena.bricks[count++] = brick;
  }
  return count;
}

DepthCounts survey_valleys(const Volume& volume, const Arena& arena) {
  const RimSearch search = RimSearch::for_grid(volume.grid);
  tbb::combinable<DepthCounts> parts([] { return DepthCounts{}; });
  for_each_slot(arena, [&](Slot slot) {
    DepthCounts& counts = parts.local();
    const Index3 place = arena.place_of(arena.bricks[slot]);
    visit_pixel_type(volume.type, [&]<class T>(T) {
      const Voxels<T> voxels(volume);
      for (int row = 0; row < kBrickRows; ++row) {
        for (int column = 0; column < kBrickSide; ++column) {
          const Toll code = survey_voxel(arena, voxels, search, slot, place, row, column);
          if (code != kOutsideMask) ++counts[bin_of(code)];
        }
      }
    });
  });
  DepthCounts counts{};
  parts.combine_each(
      [&](const DepthCounts& part) { std::ranges::transform(counts, part, counts.begin(), std::plus()); });
  return counts;
}

void keep_won(const Arena& arena, float usual_depth, const Steps& steps, std::span<const Index3> seeds,
              std::span<const Index3> rivals) {
  for_each_slot(arena, [&](Slot slot) {
    for (Toll& toll : std::span(arena.tolls + Arena::cell_of(slot, 0), kBrickVoxels)) toll = toll_of(toll, usual_depth);
    arena.due_rounds[slot] = 0;
  });
  std::uint32_t next_round = 1;
  std::atomic<Slot> queued = 0;
  const auto wake = [&](Slot slot) {
    if (slot == kNoSlot || std::atomic_ref(arena.due_rounds[slot]).exchange(next_round) == next_round) return;
    arena.queue(next_round)[queued++] = slot;
  };
  for (const Index3& seed : seeds) wake(arena.plant(seed, kSeedClaim));
  for (const Index3& rival : rivals) wake(arena.plant(rival, kRivalClaim));
  while (const Slot due = queued.exchange(0)) {
    const Slot* queue = arena.queue(next_round++);
    tbb::parallel_for(Slot{0}, due, [&](Slot n) { settle_brick(arena, steps, queue[n], std::ref(wake)); });
  }
  for_each_slot(arena, [&](Slot slot) {
    for (int row = 0; row < kBrickRows; ++row) arena.keep_won(slot, row);
  });
}

}  // namespace conestream::cpu
