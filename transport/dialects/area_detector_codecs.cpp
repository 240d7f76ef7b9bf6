#include "transport/dialects/area_detector_codecs.hpp"

#include <blosc.h>
#include <lz4.h>
#include <zlib.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "transport/dialects/lz4_blocks.hpp"

namespace conestream {
namespace {

bool unpack_blosc(std::string_view packed, std::span<char> plain) {
  if (packed.size() < BLOSC_MIN_HEADER_LENGTH) return false;
  std::size_t plain_bytes = 0, packed_bytes = 0, block_bytes = 0;
  blosc_cbuffer_sizes(packed.data(), &plain_bytes, &packed_bytes, &block_bytes);
  return packed_bytes <= packed.size() && blosc_cbuffer_validate(packed.data(), packed_bytes, &plain_bytes) == 0 &&
         blosc_decompress_ctx(packed.data(), plain.data(), plain.size(), 1) == std::ssize(plain);
}

/// One block, whose length is not stated. Only the partial decoder stops when the output is full.
bool unpack_lz4_block(std::string_view packed, std::span<char> plain) {
  if (std::max(packed.size(), plain.size()) > LZ4_MAX_INPUT_SIZE) return false;
  const int size = static_cast<int>(plain.size());
  return LZ4_decompress_safe_partial(packed.data(), plain.data(), static_cast<int>(packed.size()), size, size) == size;
}

bool unpack_zlib(std::string_view packed, std::span<char> plain) {
  uLongf size = plain.size();
  const int status = uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                                reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  return status == Z_OK && size == plain.size();
}

}  // namespace

void unpack_area_detector(std::string_view codec, std::string_view packed, std::size_t pixel_bytes,
                          std::span<char> plain) {
  if (codec == "bslz4") return unpack_headless_bslz4(packed, pixel_bytes, plain);
  if (codec == "lz4hdf5") return unpack_lz4(packed, plain);
  if (codec == "jpeg") throw InputError("the codec jpeg changes the pixels' values: choose one that is lossless");
  const auto unpack = codec == "blosc"  ? unpack_blosc
                      : codec == "lz4"  ? unpack_lz4_block
                      : codec == "zlib" ? unpack_zlib
                                        : nullptr;
  if (!unpack)
    throw InputError("'encoding' must be blosc, bslz4, lz4, lz4hdf5, zlib or empty, not {}", in_quotes(codec));
  if (!unpack(packed, plain)) {
    throw InputError("the frame's {} data is damaged or cut off, as ADZMQ does to one that compression made larger",
                     codec);
  }
}

}  // namespace conestream
