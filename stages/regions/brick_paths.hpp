#pragma once

#include "stages/regions/tolls.hpp"

namespace conestream {

/// Finds the cheapest paths within one brick, from the claims in it and round it. A brick that can then lower a claim
/// in its neighbour wakes that one for the next round. Claims only fall, so any order of bricks ends with the same
/// ones.
///
/// A `Team` shares the work. Its any<columns, rows>(work) calls `work(column, row)` for each pair, waits for all of
/// them, and says whether any returned true. Its load() and store() reach claims that other teams use at the same time.
template <class Team>
class BrickPaths {
 public:
  /// Calls `wake(slot)` for neighbours.
  template <class Wake>
  CONESTREAM_HD void settle(const Arena& arena, const Steps& steps, Slot slot, Wake wake) {
    load(arena, steps, slot);
    // A sweep leaves nothing to do along its own axis, so the brick is settled once the others change nothing.
    for (bool is_settled = false; !is_settled;) {
      sweep<0>(steps);
      const bool changed_by_y = sweep<1>(steps), changed_by_z = sweep<2>(steps);
      const bool changed_diagonally = steps.has_diagonals() && step_diagonally(steps);
      is_settled = !changed_by_y && !changed_by_z && !changed_diagonally;
    }
    Team::template any<kBrickSide, kBrickSide>([&](int j, int k) {
      Claim* row = arena.claims + Arena::cell_of(slot, k * kBrickSide + j);
      for (int i = 0; i < kBrickSide; ++i) Team::store(row + i, claims_[cell(i, j, k)]);
      for (int axis = 0; axis < 3; ++axis) offer_across_faces(steps, axis, j, k);
      for (int i = 0; i < kBrickSide && steps.has_diagonals(); ++i) offer_diagonally(steps, {i, j, k});
      return false;
    });
    Team::template any<kAround, 1>([&](int n, int) {
      if (is_woken_[n]) wake(around_[n]);
      return false;
    });
  }

 private:
  static constexpr int kSide = kBrickSide + 2, kAround = 27, kLast = kBrickSide - 1;

  /// Indices run from -1 to kBrickSide.
  CONESTREAM_HD static int cell(int i, int j, int k) { return ((k + 1) * kSide + j + 1) * kSide + i + 1; }
  CONESTREAM_HD static constexpr int stride(int axis) { return axis == 0 ? 1 : axis == 1 ? kSide : kSide * kSide; }

  /// Which of the bricks around holds a cell.
  CONESTREAM_HD static int brick_with(int i, int j, int k) {
    const auto third = [](int index) { return (index + kBrickSide) / kBrickSide; };
    return (third(k) * 3 + third(j)) * 3 + third(i);
  }

  /// A voxel of the line along an axis that has the indices `a` and `b` on the other two.
  CONESTREAM_HD static Index3 on_line(int axis, int a, int b, int along) {
    return axis == 0 ? Index3{along, a, b} : axis == 1 ? Index3{a, along, b} : Index3{a, b, along};
  }

  CONESTREAM_HD void load(const Arena& arena, const Steps& steps, Slot slot) {
    const Index3 place = arena.place_of(arena.bricks[slot]);
    Team::template any<kAround, 1>([&](int n, int) {
      const int i = n % 3 - 1, j = n / 3 % 3 - 1, k = n / 9 - 1;
      const bool matters = steps.length(i, j, k) != 0 || n == kAround / 2;
      around_[n] = matters ? arena.slot_at({place[0] + i, place[1] + j, place[2] + k}) : kNoSlot;
      is_woken_[n] = false;
      return false;
    });
    Team::template any<kSide, kSide>([&](int row, int slice) {
      const int j = row - 1, k = slice - 1;
      const auto copy = [&](int first, int count) {
        const Slot from = around_[brick_with(first, j, k)];
        const std::size_t at = Arena::cell_of(from, (k & kLast) * kBrickSide + (j & kLast)) + (first & kLast);
        for (int n = 0; n < count; ++n) {
          claims_[cell(first + n, j, k)] = from == kNoSlot ? kUnclaimed : Team::load(arena.claims + at + n);
          tolls_[cell(first + n, j, k)] = from == kNoSlot ? kOutsideMask : arena.tolls[at + n];
        }
      };
      copy(-1, 1);
      copy(0, kBrickSide);
      copy(kBrickSide, 1);
      return false;
    });
  }

  /// Carries claims along each line, forward and then back. Returns whether any fell.
  template <int axis>
  CONESTREAM_HD bool sweep(const Steps& steps) {
    const Claim length = steps.lengths[1 << axis];
    return Team::template any<kBrickSide, kBrickSide>([&](int a, int b) {
      const auto [i, j, k] = on_line(axis, a, b, 0);
      Claim* claims = claims_ + cell(i, j, k);
      const Toll* tolls = tolls_ + cell(i, j, k);
      Claim forward[kBrickSide], carried = claims[-stride(axis)], changes = 0;
      for (int n = 0; n < kBrickSide; ++n) {
        carried = std::min(claims[n * stride(axis)], claim_through(carried, tolls[n * stride(axis)], length));
        forward[n] = carried;
      }
      carried = claims[kBrickSide * stride(axis)];
      for (int n = kLast; n >= 0; --n) {
        carried = std::min(forward[n], claim_through(carried, tolls[n * stride(axis)], length));
        changes |= carried ^ claims[n * stride(axis)];
        claims[n * stride(axis)] = carried;
      }
      return changes != 0;
    });
  }

  /// Calls `visit(i, j, k)` with each step that moves along just these axes, a bit each, if such steps are allowed.
  template <int axes, class Visit>
  CONESTREAM_HD static void for_each_step_along(const Steps& steps, Visit visit) {
    constexpr int kX = axes & 1, kY = axes >> 1 & 1, kZ = axes >> 2;
    if (steps.lengths[axes] == 0) return;
    for (int k = -kZ; k <= kZ; k += 2) {
      for (int j = -kY; j <= kY; j += 2) {
        for (int i = -kX; i <= kX; i += 2) visit(i, j, k);
      }
    }
  }

  /// The steps are constants once these loops are unrolled, which makes them several times as fast as one loop of 20.
  template <class Visit>
  CONESTREAM_HD static void for_each_diagonal(const Steps& steps, Visit visit) {
    for_each_step_along<0b011>(steps, visit);
    for_each_step_along<0b101>(steps, visit);
    for_each_step_along<0b110>(steps, visit);
    for_each_step_along<0b111>(steps, visit);
  }

  /// Takes every second voxel along each axis at a time, so that none is read while it is written.
  CONESTREAM_HD bool step_diagonally(const Steps& steps) {
    bool changed = false;
    for (int parity = 0; parity < 8; ++parity) {
      changed |= Team::template any<kBrickRows, 1>([&](int n, int) {
        const Index3 voxel{n % 4 * 2 + parity % 2, n / 4 % 4 * 2 + parity / 2 % 2, n / 16 * 2 + parity / 4};
        const int here = cell(voxel[0], voxel[1], voxel[2]);
        const Toll toll = tolls_[here];
        if (toll == kOutsideMask) return false;
        const Claim before = claims_[here];
        Claim best = before;
        for_each_diagonal(steps, [&](int i, int j, int k) {
          const Claim neighbour = claims_[here + i * stride(0) + j * stride(1) + k * stride(2)];
          best = std::min(best, claim_through(neighbour, toll, steps.length(i, j, k)));
        });
        claims_[here] = best;
        return best != before;
      });
    }
    return changed;
  }

  /// The brick itself is settled, so only a cell of a neighbour can take the offer.
  CONESTREAM_HD void offer(Index3 from, Index3 to, Claim length) {
    const int there = cell(to[0], to[1], to[2]);
    if (claim_through(claims_[cell(from[0], from[1], from[2])], tolls_[there], length) < claims_[there]) {
      is_woken_[brick_with(to[0], to[1], to[2])] = true;
    }
  }

  CONESTREAM_HD void offer_across_faces(const Steps& steps, int axis, int a, int b) {
    offer(on_line(axis, a, b, 0), on_line(axis, a, b, -1), steps.lengths[1 << axis]);
    offer(on_line(axis, a, b, kLast), on_line(axis, a, b, kBrickSide), steps.lengths[1 << axis]);
  }

  CONESTREAM_HD void offer_diagonally(const Steps& steps, Index3 voxel) {
    const auto is_inner = [](int index) { return index > 0 && index < kLast; };
    if (is_inner(voxel[0]) && is_inner(voxel[1]) && is_inner(voxel[2])) return;
    if (claims_[cell(voxel[0], voxel[1], voxel[2])] == kUnclaimed) return;
    for_each_diagonal(steps, [&](int i, int j, int k) {
      offer(voxel, {voxel[0] + i, voxel[1] + j, voxel[2] + k}, steps.length(i, j, k));
    });
  }

  // These have no initial values, so that the GPU can keep them in shared memory.
  Claim claims_[kSide * kSide * kSide];
  Toll tolls_[kSide * kSide * kSide];
  Slot around_[kAround];
  bool is_woken_[kAround];
};

}  // namespace conestream
