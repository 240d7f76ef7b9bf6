#pragma once

#include "core/mask.hpp"
#include "stages/regions/bits.hpp"
#include "stages/regions/forest.hpp"

/// A run is a stretch of set bits within one word. Runs are the nodes of region growing: those that touch are joined,
/// first within each tile and then across the tiles' seams, and those in the seeds' set are kept.
namespace conestream {

/// The seeds' runs are joined to this node. It has the lowest rank, so it stays their root.
constexpr Node kSeedNode = 0, kFirstRunNode = 1;

constexpr int kMostRunsInTile = kTileWords * kWordBits / 2;

CONESTREAM_HD Word run_starts(Word bits) { return bits & ~(bits << 1); }
CONESTREAM_HD int count_runs(Word bits) { return count_bits(run_starts(bits)); }

/// One word's runs, which have consecutive nodes.
struct Runs {
  Word bits = 0;
  Node first = 0;

  /// `bit` has one bit set, which is in `bits`.
  CONESTREAM_HD Node node_at(Word bit) const { return first + count_bits(run_starts(bits) & (bit | (bit - 1))) - 1; }
  CONESTREAM_HD Node last() const { return first + count_runs(bits) - 1; }
};

/// The runs of a mask, or of one tile of it.
struct RunTable {
  Word* words = nullptr;
  Node* first_nodes = nullptr;  ///< One a word. A tile's nodes are consecutive.

  CONESTREAM_HD Runs operator[](std::size_t word) const { return {words[word], first_nodes[word]}; }
};

/// Calls `visit(rows, slices, slanted)` for each neighbouring row that is earlier in memory, with the steps to it.
/// In a slanted one, a voxel also touches the two beside its opposite.
template <class Visit>
CONESTREAM_HD void for_each_earlier_row(int connectivity, Visit visit) {
  const int count = connectivity == 6 ? 2 : 4;
  for (int row = 0; row < count; ++row) {
    const bool shares_face = row < 2;
    visit(row == 1   ? 0
          : row == 3 ? 1
                     : -1,
          row == 0 ? 0 : -1, connectivity == 26 || (connectivity == 18 && shares_face));
  }
}

/// Calls `link(node, node)` once for each pair of touching runs in two words that are opposite each other.
template <class Link>
CONESTREAM_HD void link_opposite(Runs here, Runs there, bool slanted, Link link) {
  for (Word overlaps = run_starts(here.bits & there.bits); overlaps != 0; overlaps &= overlaps - 1) {
    const Word bit = lowest_bit(overlaps);
    link(here.node_at(bit), there.node_at(bit));
  }
  if (!slanted) return;
  // What is left are runs that start just where one in the other word has ended.
  const Word only_here = here.bits & ~there.bits, only_there = there.bits & ~here.bits;
  for (Word meets = (only_here & only_there << 1) | (only_there & only_here << 1); meets != 0; meets &= meets - 1) {
    const Word bit = lowest_bit(meets);
    const bool starts_here = (bit & only_here) != 0;
    link(here.node_at(starts_here ? bit : bit >> 1), there.node_at(starts_here ? bit >> 1 : bit));
  }
}

CONESTREAM_HD bool stays_in_tile(int word, int rows, int slices) {
  const int row = word % kTileSide + rows;
  return row >= 0 && row < kTileSide && word / kTileSide + slices >= 0;
}

/// Links a word's runs to those of earlier rows in its own tile.
template <class Link>
CONESTREAM_HD void link_within_tile(RunTable tile, int word, int connectivity, Link link) {
  const Runs here = tile[word];
  if (here.bits == 0) return;
  for_each_earlier_row(connectivity, [&](int rows, int slices, bool slanted) {
    if (stays_in_tile(word, rows, slices)) link_opposite(here, tile[word + rows + slices * kTileSide], slanted, link);
  });
}

/// Makes the links of a word that link_within_tile() leaves out.
template <class Link>
CONESTREAM_HD void link_across_seams(const MaskLayout& layout, RunTable table, unsigned tile, int word,
                                     int connectivity, Link link) {
  const Runs here = table[std::size_t{tile} * kTileWords + word];
  if (here.bits == 0) return;
  const Index3 voxel = layout.voxel_of(tile, word);
  const auto neighbour = [&](int words, int rows, int slices) {
    const Index3 other{voxel[0] + words * kWordBits, voxel[1] + rows, voxel[2] + slices};
    return layout.box.contains(other) ? table[layout.word_of(other)] : Runs{};
  };
  const auto link_left = [&](int rows, int slices) {
    if ((here.bits & 1) == 0) return;
    if (const Runs left = neighbour(-1, rows, slices); left.bits >> kLastBit != 0) link(here.first, left.last());
  };
  const auto link_right = [&](int rows, int slices) {
    if (here.bits >> kLastBit == 0) return;
    if (const Runs right = neighbour(1, rows, slices); (right.bits & 1) != 0) link(here.last(), right.first);
  };
  link_left(0, 0);
  for_each_earlier_row(connectivity, [&](int rows, int slices, bool slanted) {
    if (!stays_in_tile(word, rows, slices)) link_opposite(here, neighbour(0, rows, slices), slanted, link);
    if (!slanted) return;
    link_left(rows, slices);
    link_right(rows, slices);
  });
}

/// For a seed whose bit is set.
template <class Access>
CONESTREAM_HD void plant_seed(const MaskLayout& layout, RunTable table, Index3 seed, Forest<Access> forest) {
  forest.join(kSeedNode, table[layout.word_of(seed)].node_at(Word{1} << layout.bit_of(seed)));
}

/// The bits of the runs that are joined to a seed.
template <class Access>
CONESTREAM_HD Word seeded_bits(Runs runs, Forest<Access> forest) {
  Word kept = 0, rest = runs.bits;
  for (Node node = runs.first; rest != 0; ++node) {
    const Word run = rest & ~(rest + lowest_bit(rest));
    // Starting at the parent spares each run a store that nothing would read.
    kept |= forest.root(forest.parent(node)) == kSeedNode ? run : 0;
    rest ^= run;
  }
  return kept;
}

}  // namespace conestream
