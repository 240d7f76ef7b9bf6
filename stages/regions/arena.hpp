#pragma once

#include "core/mask.hpp"

/// Rival seeds compete for the voxels of a mask. Each voxel goes to the side that has the cheapest path to it.
/// The mask is cut into bricks of 8x8x8 voxels, and only those that hold some of it take memory and time.
namespace conestream {

constexpr int kBrickSide = 8, kBrickRows = kBrickSide * kBrickSide, kBrickVoxels = kBrickRows * kBrickSide;

/// The number of a brick that is not empty.
using Slot = std::uint32_t;
constexpr Slot kNoSlot = ~Slot{0};

/// Twice the cost of the cheapest path so far, plus one if it is from a seed. The lowest claim holds, so a tie goes to
/// the rivals. Two claims can be added without overflow.
using Claim = std::uint32_t;
constexpr Claim kRivalClaim = 0, kSeedClaim = 1, kUnclaimed = 0x7FFF'FFFE;

/// What it costs to enter a voxel, for each unit of the step's length.
using Toll = std::uint16_t;
constexpr Toll kOutsideMask = 0;

/// Where the contest takes place. All memory is the back end's.
struct Arena {
  MaskLayout layout;
  Word* words = nullptr;
  Slot* slots = nullptr;            ///< One for each brick.
  std::uint32_t* bricks = nullptr;  ///< The brick of each slot.
  Slot slot_count = 0;
  Toll* tolls = nullptr;  ///< This and `claims` have kBrickVoxels for each slot.
  Claim* claims = nullptr;
  std::uint32_t* due_rounds = nullptr;  ///< For each slot, the last round for which it was queued.
  Slot* queues = nullptr;               ///< Two, with room for every slot.

  /// Bricks fill the mask's tiles.
  CONESTREAM_HD int bricks_along(int axis) const {
    return layout.tiles[axis] * ((axis == 0 ? kWordBits : kTileSide) / kBrickSide);
  }
  CONESTREAM_HD unsigned brick_count() const { return bricks_along(0) * bricks_along(1) * bricks_along(2); }

  CONESTREAM_HD Index3 place_of(unsigned brick) const {
    const int number = static_cast<int>(brick), layer = bricks_along(0) * bricks_along(1);
    return {number % bricks_along(0), number % layer / bricks_along(0), number / layer};
  }

  /// For any place.
  CONESTREAM_HD Slot slot_at(Index3 place) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (place[axis] < 0 || place[axis] >= bricks_along(axis)) return kNoSlot;
    }
    return slots[(place[2] * bricks_along(1) + place[1]) * bricks_along(0) + place[0]];
  }

  /// The first voxel of one of a brick's rows.
  CONESTREAM_HD Index3 row_start(Index3 place, int row) const {
    const Index3 first = layout.box.first;
    return {first[0] + place[0] * kBrickSide, first[1] + place[1] * kBrickSide + row % kBrickSide,
            first[2] + place[2] * kBrickSide + row / kBrickSide};
  }

  /// The mask's bits for that row. A word's lowest byte is its first on every machine that we run on.
  CONESTREAM_HD std::uint8_t& row_bits(Index3 place, int row) const {
    const Index3 voxel = row_start(place, row);
    return reinterpret_cast<std::uint8_t*>(words + layout.word_of(voxel))[layout.bit_of(voxel) / kBrickSide];
  }

  CONESTREAM_HD bool is_empty(unsigned brick) const {
    const Index3 place = place_of(brick);
    unsigned bits = 0;
    for (int row = 0; row < kBrickRows; ++row) bits |= row_bits(place, row);
    return bits == 0;
  }

  CONESTREAM_HD static std::size_t cell_of(Slot slot, int row) {
    return std::size_t{slot} * kBrickVoxels + row * kBrickSide;
  }

  CONESTREAM_HD Slot* queue(std::uint32_t round) const { return queues + round % 2 * slot_count; }

  /// Gives a voxel of the box its first claim, and returns its slot. A voxel outside the mask has none.
  CONESTREAM_HD Slot plant(Index3 voxel, Claim claim) const {
    if (!layout.is_set(words, voxel)) return kNoSlot;
    const int i = voxel[0] - layout.box.first[0], j = voxel[1] - layout.box.first[1],
              k = voxel[2] - layout.box.first[2];
    const Slot slot = slot_at({i / kBrickSide, j / kBrickSide, k / kBrickSide});
    claims[cell_of(slot, k % kBrickSide * kBrickSide + j % kBrickSide) + i % kBrickSide] = claim;
    return slot;
  }

  /// Leaves in the mask only what the seeds have won of a row.
  CONESTREAM_HD void keep_won(Slot slot, int row) const {
    unsigned bits = 0;
    for (int i = 0; i < kBrickSide; ++i) bits |= (claims[cell_of(slot, row) + i] & kSeedClaim) << i;
    row_bits(place_of(bricks[slot]), row) = static_cast<std::uint8_t>(bits);
  }
};

}  // namespace conestream
