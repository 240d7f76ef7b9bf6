#pragma once

#include <cstdint>

#include "core/support/host_device.hpp"

namespace conestream {

using Node = std::uint32_t;

/// Orders nodes as if at random, but with 0 first. Trees then stay shallow even if a whole chain is joined at once.
CONESTREAM_HD Node scrambled(Node node) { return node * 0x9E3779B1U; }

/// Disjoint sets that many threads may join at once, without locks. A root is its own parent.
/// `Access` has load(), store() and compare_and_swap() for the memory, and rank(): the root of lower rank stays one.
/// A load may be out of date, because a node's former parents all remain in its set.
template <class Access>
struct Forest {
  Node* parents = nullptr;

  CONESTREAM_HD Node parent(Node node) const { return Access::load(parents + node); }

  /// Halves the path on its way.
  CONESTREAM_HD Node root(Node node) const {
    for (Node above = parent(node); above != node; above = parent(node)) {
      const Node next = parent(above);
      if (next == above) return above;
      Access::store(parents + node, next);
      node = next;
    }
    return node;
  }

  CONESTREAM_HD void join(Node a, Node b) const {
    while (true) {
      a = root(a);
      b = root(b);
      if (a == b) return;
      const bool a_stays = Access::rank(a) < Access::rank(b);
      const Node kept = a_stays ? a : b, lost = a_stays ? b : a;
      const Node found = Access::compare_and_swap(parents + lost, lost, kept);
      if (found == lost) return;
      a = kept;
      b = found;
    }
  }
};

}  // namespace conestream
