#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/support/host_device.hpp"
#include "core/volume.hpp"

namespace conestream {

/// Zero-based voxel indices. The first is the fastest in memory.
using Index3 = std::array<int, 3>;

/// The voxels from `first` to `last`, both included.
struct Box {
  Index3 first{}, last{};

  static Box around(const Grid& grid) { return {{}, {grid.size[0] - 1, grid.size[1] - 1, grid.size[2] - 1}}; }

  CONESTREAM_HD int size(int axis) const { return last[axis] - first[axis] + 1; }
  CONESTREAM_HD bool contains(Index3 voxel) const {
    return voxel[0] >= first[0] && voxel[0] <= last[0] && voxel[1] >= first[1] && voxel[1] <= last[1] &&
           voxel[2] >= first[2] && voxel[2] <= last[2];
  }
  bool operator==(const Box&) const = default;
};

/// 64 voxels of a row, the first in the lowest bit.
using Word = std::uint64_t;
constexpr int kWordBits = 64;

/// A tile is one word wide, 16 rows high and 16 slices deep. Its words are together in memory, rows fastest.
constexpr int kTileSide = 16, kTileWords = kTileSide * kTileSide;

/// Which bit stands for each voxel of a box. Tiles start at the box's first voxel, and bits beyond it are zero.
struct MaskLayout {
  Box box;
  Index3 tiles{};

  static MaskLayout of(const Box& box) {
    const auto count = [&](int axis, int side) { return (box.size(axis) - 1) / side + 1; };
    return {box, {count(0, kWordBits), count(1, kTileSide), count(2, kTileSide)}};
  }

  CONESTREAM_HD std::size_t tile_count() const { return static_cast<std::size_t>(tiles[0]) * tiles[1] * tiles[2]; }
  CONESTREAM_HD std::size_t word_count() const { return tile_count() * kTileWords; }

  /// The voxel of the lowest bit of a tile's word. It may lie beyond the box.
  CONESTREAM_HD Index3 voxel_of(unsigned tile, int word) const {
    const int i = tile % tiles[0], j = tile / tiles[0] % tiles[1], k = tile / tiles[0] / tiles[1];
    return {box.first[0] + i * kWordBits, box.first[1] + j * kTileSide + word % kTileSide,
            box.first[2] + k * kTileSide + word / kTileSide};
  }

  /// For a voxel in the box.
  CONESTREAM_HD std::size_t word_of(Index3 voxel) const {
    const unsigned i = voxel[0] - box.first[0], j = voxel[1] - box.first[1], k = voxel[2] - box.first[2];
    const std::size_t tile = (k / kTileSide * tiles[1] + j / kTileSide) * tiles[0] + i / kWordBits;
    return tile * kTileWords + k % kTileSide * kTileSide + j % kTileSide;
  }
  CONESTREAM_HD int bit_of(Index3 voxel) const { return static_cast<unsigned>(voxel[0] - box.first[0]) % kWordBits; }

  /// For any voxel.
  CONESTREAM_HD bool is_set(const Word* words, Index3 voxel) const {
    return box.contains(voxel) && (words[word_of(voxel)] >> bit_of(voxel) & 1) != 0;
  }
};

/// A set of a grid's voxels, at a bit each. Copies share the bits, and keep them alive.
struct Mask {
  Grid grid;
  MaskLayout layout;
  Location location = Location::host;
  std::shared_ptr<void> data;

  const Word* words() const { return static_cast<const Word*>(data.get()); }
};

}  // namespace conestream
