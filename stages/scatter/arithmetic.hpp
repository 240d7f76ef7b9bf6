#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/geometry/vec3.hpp"
#include "core/support/min_max.hpp"

/// Single-precision arithmetic for photon transport, in forms that a compiler can vectorise.
namespace conestream::scatter {

struct Float3 {
  float x = 0, y = 0, z = 0;
};

inline Float3 single(Vec3 a) { return {static_cast<float>(a.x), static_cast<float>(a.y), static_cast<float>(a.z)}; }

CONESTREAM_HD Float3 operator+(Float3 a, Float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
CONESTREAM_HD Float3 operator-(Float3 a, Float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
CONESTREAM_HD Float3 operator*(float s, Float3 a) { return {s * a.x, s * a.y, s * a.z}; }
CONESTREAM_HD Float3 operator*(Float3 a, Float3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
CONESTREAM_HD float dot(Float3 a, Float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
CONESTREAM_HD Float3 normalized(Float3 a) { return (1 / sqrtf(dot(a, a))) * a; }

/// exp(-depth), within 7%. It is good enough to decide where samples go.
CONESTREAM_HD float rough_transmission(float depth) {
#ifdef __CUDA_ARCH__
  return __expf(-lesser(depth, 80));
#else
  constexpr float kOneExponent = 1 << 23;
  const float bits = 127 * kOneExponent - lesser(depth, 80) * (std::numbers::log2e_v<float> * kOneExponent);
  return std::bit_cast<float>(static_cast<std::int32_t>(bits));
#endif
}

/// exp(-depth), within 0.002%.
CONESTREAM_HD float transmission(float depth) {
#ifdef __CUDA_ARCH__
  return __expf(-lesser(depth, 80));
#else
  const float exponent = 127 - lesser(depth, 80) * std::numbers::log2e_v<float>;
  const auto whole = static_cast<std::int32_t>(exponent);
  const float rest = exponent - static_cast<float>(whole);
  const float two_to_the_rest = 1 + rest * (0.693044F + rest * (0.2412826F + rest * (0.0522404F + rest * 0.0134266F)));
  return std::bit_cast<float>(whole << 23) * two_to_the_rest;
#endif
}

/// SplitMix64: each number is a hash of a counter. A photon carries its own counter, so its fate does not depend on
/// which thread follows it, or when.
struct Random {
  std::uint64_t counter = 0;

  CONESTREAM_HD std::uint64_t bits() {
    std::uint64_t z = counter += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// From 0 up to, but never, 1.
  CONESTREAM_HD static float share_of(std::uint32_t word) { return static_cast<float>(word >> 8) / (1 << 24); }
  CONESTREAM_HD float share() { return share_of(static_cast<std::uint32_t>(bits() >> 32)); }
};

}  // namespace conestream::scatter
