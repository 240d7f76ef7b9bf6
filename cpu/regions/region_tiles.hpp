#pragma once

#include <atomic>

#include "stages/regions/region_backend.hpp"

/// The inner loops of region growing, compiled for each instruction set. A band is the tiles side by side along the
/// first axis, which together hold whole rows.
namespace conestream::cpu {

/// Nodes that other threads use too.
struct SharedNodes {
  static Node load(Node* cell) { return std::atomic_ref(*cell).load(std::memory_order_relaxed); }
  static void store(Node* cell, Node node) { std::atomic_ref(*cell).store(node, std::memory_order_relaxed); }
  static Node compare_and_swap(Node* cell, Node expected, Node node) {
    std::atomic_ref(*cell).compare_exchange_strong(expected, node, std::memory_order_relaxed);
    return expected;
  }
  static Node rank(Node node) { return scrambled(node); }
};

/// Takes the band's nodes from the counter `nodes`.
void threshold_band(const Volume& volume, ValueRange range, const MaskLayout& layout, RunTable table, unsigned band,
                    std::atomic<std::uint64_t>& nodes);

/// Sets the parent of each of the tile's nodes to its root within the tile.
void join_within_tile(RunTable table, unsigned tile, int connectivity, Node* parents);

void join_across_seams(const MaskLayout& layout, RunTable table, unsigned tile, int connectivity,
                       Forest<SharedNodes> forest);

RegionSums measure_band(const Volume& volume, const MaskLayout& layout, const Word* words, unsigned band,
                        double reference);

}  // namespace conestream::cpu
