#include "transport/dialects/lz4_blocks.hpp"

#include <lz4.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/error.hpp"
#include "transport/dialects/byte_reading.hpp"

namespace conestream {
namespace {

constexpr std::size_t kMostBlocks = 1 << 20;
constexpr std::size_t kDefaultBitshuffleBlockBytes = 8192;

struct Block {
  std::string_view packed;
  std::span<char> plain;
};

/// Takes the filters' header off `packed`, and returns the size of a block.
std::size_t take_header(std::string_view& packed, std::size_t plain_bytes) {
  const std::uint64_t total = take_big_endian(packed, 8), block_bytes = take_big_endian(packed, 4);
  if (total != plain_bytes) {
    throw InputError("the image's size takes {} bytes, but its compressed data holds {}", plain_bytes, total);
  }
  return block_bytes;
}

/// Blocks hold whole groups of bytes. What is left over follows them uncompressed, and is copied here.
std::vector<Block> split(std::string_view packed, std::span<char> plain, std::size_t block_bytes,
                         std::size_t group_bytes) {
  if (block_bytes == 0 || block_bytes % group_bytes != 0 || plain.size() / block_bytes > kMostBlocks) {
    throw InputError("the compressed image cannot have blocks of {} bytes", block_bytes);
  }
  std::vector<Block> blocks;
  while (plain.size() >= group_bytes) {
    const std::size_t bytes = std::min<std::size_t>(block_bytes, plain.size() - plain.size() % group_bytes);
    const std::size_t length = take_big_endian(packed, 4);
    blocks.push_back({take(packed, length), plain.first(bytes)});
    plain = plain.subspan(bytes);
  }
  std::ranges::copy(take(packed, plain.size()), plain.begin());
  return blocks;
}

void decompress(std::string_view packed, std::span<char> plain) {
  if (std::max(packed.size(), plain.size()) > LZ4_MAX_INPUT_SIZE ||
      LZ4_decompress_safe(packed.data(), plain.data(), static_cast<int>(packed.size()),
                          static_cast<int>(plain.size())) != std::ssize(plain)) {
    throw InputError("a block of the compressed image is damaged");
  }
}

/// Transposes a matrix of 8x8 bits, one row a byte, by swapping ever larger squares across the diagonal.
std::uint64_t transposed(std::uint64_t bits) {
  const auto swap = [&](std::uint64_t mask, int shift) {
    const std::uint64_t differing = (bits ^ bits >> shift) & mask;
    bits ^= differing | differing << shift;
  };
  swap(0x00AA00AA00AA00AA, 7);
  swap(0x0000CCCC0000CCCC, 14);
  swap(0x00000000F0F0F0F0, 28);
  return bits;
}

/// `planes` holds bit 0 of every element, then bit 1, and so on.
void unshuffle(const char* planes, std::size_t element_bytes, std::span<char> plain) {
  const std::size_t plane_bytes = plain.size() / element_bytes / 8;
  for (std::size_t byte = 0; byte < element_bytes; ++byte) {
    for (std::size_t group = 0; group < plane_bytes; ++group) {
      std::uint64_t bits = 0;
#pragma GCC unroll 8
      for (int bit = 0; bit < 8; ++bit) {
        bits |= std::uint64_t{static_cast<std::uint8_t>(planes[(8 * byte + bit) * plane_bytes + group])} << 8 * bit;
      }
      bits = transposed(bits);
#pragma GCC unroll 8
      for (int element = 0; element < 8; ++element) {
        plain[(8 * group + element) * element_bytes + byte] = static_cast<char>(bits >> 8 * element);
      }
    }
  }
}

void unpack_shuffled_blocks(std::string_view packed, std::size_t block_bytes, std::size_t element_bytes,
                            std::span<char> plain) {
  if (element_bytes < 1 || element_bytes > 8) throw InputError("bslz4 cannot have elements of {} bytes", element_bytes);
  const std::vector<Block> blocks = split(packed, plain, block_bytes, 8 * element_bytes);
  tbb::parallel_for(tbb::blocked_range(blocks.begin(), blocks.end()), [&](const auto& some) {
    std::vector<char> planes;
    for (const Block& block : some) {
      planes.resize(block.plain.size());
      decompress(block.packed, planes);
      unshuffle(planes.data(), element_bytes, block.plain);
    }
  });
}

}  // namespace

void unpack_lz4(std::string_view packed, std::span<char> plain) {
  const std::size_t block_bytes = take_header(packed, plain.size());
  const std::vector<Block> blocks = split(packed, plain, block_bytes, 1);
  tbb::parallel_for(std::size_t{0}, blocks.size(), [&](std::size_t index) {
    const Block& block = blocks[index];
    if (block.packed.size() != block.plain.size()) return decompress(block.packed, block.plain);
    std::ranges::copy(block.packed, block.plain.begin());
  });
}

void unpack_bslz4(std::string_view packed, std::size_t element_bytes, std::span<char> plain) {
  const std::size_t block_bytes = take_header(packed, plain.size());
  unpack_shuffled_blocks(packed, block_bytes, element_bytes, plain);
}

void unpack_headless_bslz4(std::string_view packed, std::size_t element_bytes, std::span<char> plain) {
  unpack_shuffled_blocks(packed, kDefaultBitshuffleBlockBytes, element_bytes, plain);
}

}  // namespace conestream
