#include "io/gzip.hpp"

#define ZLIB_CONST
#include <tbb/parallel_for.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr std::size_t kBlockBytes = 1 << 20, kBlocksAtOnce = 64;

struct Block {
  std::string_view plain;
  std::string packed;
  uLong checksum = 0;
};

/// A block that ends on a byte and refers to no earlier one can be joined to the others.
void pack(Block& block, bool last) {
  z_stream stream{};
  // Noisy voxels repeat nothing but runs, so a search for longer matches would only cost time.
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL, Z_RLE) != Z_OK) {
    throw Error("out of memory while compressing");
  }
  constexpr std::size_t kFlushBytes = 16;
  block.packed.resize(deflateBound(&stream, block.plain.size()) + kFlushBytes);
  stream.next_in = reinterpret_cast<const Bytef*>(block.plain.data());
  stream.avail_in = block.plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(block.packed.data());
  stream.avail_out = block.packed.size();
  block.checksum = crc32(0, stream.next_in, stream.avail_in);
  deflate(&stream, last ? Z_FINISH : Z_SYNC_FLUSH);
  block.packed.resize(stream.total_out);
  deflateEnd(&stream);
}

}  // namespace

void write_gzip(std::ostream& out, std::initializer_list<std::string_view> parts) {
  std::vector<Block> blocks;
  for (const std::string_view part : parts) {
    for (std::size_t at = 0; at < part.size(); at += kBlockBytes) blocks.push_back({part.substr(at, kBlockBytes)});
  }
  constexpr char kHeader[] = {'\x1f', '\x8b', Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
  out.write(kHeader, sizeof kHeader);
  std::uint32_t checksum = 0, length = 0;
  for (std::size_t first = 0; first < blocks.size() && out; first += kBlocksAtOnce) {
    const std::size_t end = std::min(first + kBlocksAtOnce, blocks.size());
    tbb::parallel_for(first, end, [&](std::size_t index) { pack(blocks[index], index + 1 == blocks.size()); });
    for (std::size_t index = first; index < end; ++index) {
      const Block block = std::move(blocks[index]);
      out << block.packed;
      checksum = crc32_combine(checksum, block.checksum, static_cast<z_off_t>(block.plain.size()));
      length += block.plain.size();
    }
  }
  const std::array trailer{checksum, length};
  out.write(reinterpret_cast<const char*>(trailer.data()), sizeof trailer);
}

}  // namespace conestream
