#pragma once

// Marks mathematics that both back ends compile.
#ifdef __CUDACC__
#define CONESTREAM_HD __host__ __device__ __forceinline__
#else
#define CONESTREAM_HD inline __attribute__((always_inline))
#endif
