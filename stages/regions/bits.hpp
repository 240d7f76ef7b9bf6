#pragma once

#include "core/mask.hpp"

namespace conestream {

constexpr int kLastBit = kWordBits - 1;

CONESTREAM_HD int count_bits(Word bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

/// For a word that is not zero, like lowest_position().
CONESTREAM_HD int highest_position(Word bits) {
#ifdef __CUDA_ARCH__
  return kLastBit - __clzll(bits);
#else
  return kLastBit - __builtin_clzll(bits);
#endif
}

CONESTREAM_HD Word lowest_bit(Word bits) { return bits & (~bits + 1); }
CONESTREAM_HD int lowest_position(Word bits) { return highest_position(lowest_bit(bits)); }

}  // namespace conestream
