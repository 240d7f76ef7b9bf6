#pragma once

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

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

}  // namespace conestream
