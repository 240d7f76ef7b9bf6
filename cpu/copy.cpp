#include "cpu/copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace conestream::cpu {

void copy_past_cache(std::span<const std::byte> from, void* to) {
  auto* target = static_cast<std::byte*>(to);
#ifdef __SSE2__
  constexpr std::size_t kVector = sizeof(__m128i);
  const std::size_t head = std::min(-reinterpret_cast<std::uintptr_t>(target) % kVector, from.size());
  std::memcpy(target, from.data(), head);
  for (from = from.subspan(head), target += head; from.size() >= kVector;
       from = from.subspan(kVector), target += kVector) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(target),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from.data())));
  }
  _mm_sfence();
#endif
  std::memcpy(target, from.data(), from.size());
}

}  // namespace conestream::cpu
