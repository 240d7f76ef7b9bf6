#pragma once

#include <cuda_runtime.h>

/// Small pieces of arithmetic that several kernels use.
namespace conestream::gpu {

/// The mask that names all 32 lanes.
constexpr unsigned kWholeWarp = ~0U;

/// 2^32 over the golden ratio. The high bits of its multiples spread evenly, so one multiplication makes a dither.
constexpr unsigned kGoldenRatio = 0x9e3779b9;

/// Every lane of a warp must call it.
__device__ inline int most_in_warp(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kWholeWarp, value);
#else
  for (int lanes = 16; lanes > 0; lanes /= 2) value = max(value, __shfl_xor_sync(kWholeWarp, value, lanes));
  return value;
#endif
}

/// Makes `peak` at least the largest of a warp's magnitudes. Every lane must call it.
__device__ inline void raise_peak(float* peak, float magnitude) {
  // Floats that are not negative order as their bits do.
  const int most = most_in_warp(__float_as_int(magnitude));
  if (threadIdx.x % 32 == 0 && most > __float_as_int(__ldcg(peak))) atomicMax(reinterpret_cast<int*>(peak), most);
}

/// One instruction, where a division would first guard against denormals.
__device__ inline float reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

/// The floor and the fraction of a number under four million, without the slow conversion instructions.
struct SplitFloat {
  int whole;
  float fraction;

  __device__ explicit SplitFloat(float value) {
    constexpr float kWholeNumbers = 3 << 22;  // Around here, a float's low bits are an integer.
    const float floor = __fadd_rd(value, kWholeNumbers);
    whole = __float_as_int(floor) - __float_as_int(kWholeNumbers);
    fraction = value - (floor - kWholeNumbers);
  }
};

}  // namespace conestream::gpu
