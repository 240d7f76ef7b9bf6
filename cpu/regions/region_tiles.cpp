#include "cpu/regions/region_tiles.hpp"

#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/regions/region_tiles.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Nodes that one thread has to itself.
struct OwnNodes {
  static Node load(const Node* cell) { return *cell; }
  static void store(Node* cell, Node node) { *cell = node; }
};

/// Forest::join() without its unpredictable branches. A parent is never after its child.
void join_alone(Node* parents, Node a, Node b) {
  const Forest<OwnNodes> forest{parents};
  // Two blind steps nearly always reach the root.
  a = forest.root(parents[a] = parents[parents[a]]);
  b = forest.root(parents[b] = parents[parents[b]]);
  parents[std::max(a, b)] = std::min(a, b);
}

/// Calls `visit(word's index, voxel)` for a band's words, in the order of their voxels in memory.
template <class Visit>
void for_each_word(const MaskLayout& layout, unsigned band, Visit visit) {
  const unsigned first_tile = band * layout.tiles[0];
  for (int word = 0; word < kTileWords; ++word) {
    Index3 voxel = layout.voxel_of(first_tile, word);
    for (std::size_t tile = first_tile; tile < first_tile + layout.tiles[0]; ++tile, voxel[0] += kWordBits) {
      visit(tile * kTileWords + word, voxel);
    }
  }
}

template <class T>
Word bits_in_range(const T* values, int count, TypedRange<T> range) {
  HWY_ALIGN std::uint8_t flags[kWordBits]{};
  for (int n = 0; n < count; ++n) flags[n] = range.contains(values[n]);
  const hn::CappedTag<std::uint8_t, kWordBits> tag;
  Word bits = 0;
  for (std::size_t n = 0; n < kWordBits; n += hn::Lanes(tag)) {
    Word part = 0;
    hn::StoreMaskBits(tag, hn::Ne(hn::Load(tag, flags + n), hn::Zero(tag)), reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << n;
  }
  return bits;
}

/// Reads all 64 values.
template <class T>
void add_dense_word(const T* values, Word bits, double reference, RegionSums& sums) {
  HWY_ALIGN double differences[kWordBits];
  for (int n = 0; n < kWordBits; ++n) differences[n] = values[n] - reference;
  const hn::CappedTag<double, kWordBits> tag;
  auto sum = hn::Zero(tag), squares = hn::Zero(tag);
  for (std::size_t n = 0; n < kWordBits; n += hn::Lanes(tag)) {
    const Word part = bits >> n;
    const auto is_set = hn::LoadMaskBits(tag, reinterpret_cast<const std::uint8_t*>(&part));
    const auto difference = hn::IfThenElseZero(is_set, hn::Load(tag, differences + n));
    sum = hn::Add(sum, difference);
    squares = hn::MulAdd(difference, difference, squares);
  }
  sums.differences += hn::GetLane(hn::SumOfLanes(tag, sum));
  sums.squares += hn::GetLane(hn::SumOfLanes(tag, squares));
}

}  // namespace

HWY_FLATTEN void threshold_band(const Volume& volume, ValueRange range, const MaskLayout& layout, RunTable table,
                                unsigned band, std::atomic<std::uint64_t>& nodes) {
  std::uint64_t runs = 0;
  visit_pixel_type(volume.type, [&]<class T>(T) {
    const Voxels<T> voxels(volume);
    const TypedRange<T> typed(range);
    for_each_word(layout, band, [&](std::size_t word, Index3 voxel) {
      const int count = layout.box.contains(voxel) ? layout.box.last[0] - voxel[0] + 1 : 0;
      // A constant count lets the compiler unroll the usual case.
      const Word bits = count >= kWordBits ? bits_in_range(voxels.at(voxel), kWordBits, typed)
                        : count > 0        ? bits_in_range(voxels.at(voxel), count, typed)
                                           : 0;
      table.words[word] = bits;
      runs += count_runs(bits);
    });
  });
  auto node = static_cast<Node>(nodes.fetch_add(runs));
  const std::size_t band_words = std::size_t{kTileWords} * layout.tiles[0];
  for (std::size_t word = band * band_words; word < (band + 1) * band_words; ++word) {
    table.first_nodes[word] = node;
    node += count_runs(table.words[word]);
  }
}

HWY_FLATTEN void join_within_tile(RunTable table, unsigned tile, int connectivity, Node* parents) {
  const std::size_t first_word = std::size_t{tile} * kTileWords;
  const RunTable own{table.words + first_word, table.first_nodes + first_word};
  const Node first = own[0].first, end = own[kTileWords - 1].last() + 1;
  std::iota(parents + first, parents + end, first);
  for (int word = 0; word < kTileWords; ++word) {
    link_within_tile(own, word, connectivity, [&](Node a, Node b) { join_alone(parents, a, b); });
  }
  for (Node node = first; node < end; ++node) parents[node] = parents[parents[node]];
}

HWY_FLATTEN void join_across_seams(const MaskLayout& layout, RunTable table, unsigned tile, int connectivity,
                                   Forest<SharedNodes> forest) {
  for (int word = 0; word < kTileWords; ++word) {
    link_across_seams(layout, table, tile, word, connectivity, [&](Node a, Node b) {
      const Node above_a = forest.parent(a), above_b = forest.parent(b);
      if (above_a != above_b) forest.join(above_a, above_b);
    });
  }
}

HWY_FLATTEN void measure_band(const Volume& volume, const MaskLayout& layout, const Word* words, unsigned band,
                              double reference, RegionSums& result) {
  RegionSums sums;
  visit_pixel_type(volume.type, [&]<class T>(T) {
    const Voxels<T> voxels(volume);
    for_each_word(layout, band, [&](std::size_t word, Index3 voxel) {
      Word bits = words[word];
      if (bits == 0) return;
      sums.add_word(bits, voxel);
      const T* values = voxels.at(voxel);
      const bool is_dense = count_bits(bits) > kWordBits / 8 && voxel[0] + kLastBit <= layout.box.last[0];
      if (is_dense) return add_dense_word(values, bits, reference, sums);
      for (; bits != 0; bits &= bits - 1) sums.add_difference(values[lowest_position(bits)] - reference);
    });
  });
  result = sums;
}

}  // namespace conestream::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace conestream::cpu {

HWY_EXPORT(threshold_band);
HWY_EXPORT(join_within_tile);
HWY_EXPORT(join_across_seams);
HWY_EXPORT(measure_band);

void threshold_band(const Volume& volume, ValueRange range, const MaskLayout& layout, RunTable table, unsigned band,
                    std::atomic<std::uint64_t>& nodes) {
  HWY_DYNAMIC_DISPATCH(threshold_band)(volume, range, layout, table, band, nodes);
}

void join_within_tile(RunTable table, unsigned tile, int connectivity, Node* parents) {
  HWY_DYNAMIC_DISPATCH(join_within_tile)(table, tile, connectivity, parents);
}

void join_across_seams(const MaskLayout& layout, RunTable table, unsigned tile, int connectivity,
                       Forest<SharedNodes> forest) {
  HWY_DYNAMIC_DISPATCH(join_across_seams)(layout, table, tile, connectivity, forest);
}

RegionSums measure_band(const Volume& volume, const MaskLayout& layout, const Word* words, unsigned band,
                        double reference) {
  RegionSums sums;
  HWY_DYNAMIC_DISPATCH(measure_band)(volume, layout, words, band, reference, sums);
  return sums;
}

}  // namespace conestream::cpu
#endif
