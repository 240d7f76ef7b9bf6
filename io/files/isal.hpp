#pragma once

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <string_view>

namespace conestream {

/// Passes on the result of a call to ISA-L. Its assembly leaves the upper halves of the vector registers in use, which
/// makes the thread's later floating-point work several times slower.
template <class Result>
Result after_isal(Result result) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
#endif
  return result;
}

/// zlib's CRC-32, several times as fast. It goes on from that of the bytes `before`.
inline std::uint32_t crc32_of(std::string_view bytes, std::uint32_t before = 0) {
  return after_isal(crc32_gzip_refl(before, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()));
}

}  // namespace conestream
