#pragma once

#include <array>
#include <cstdint>

namespace conestream {

/// Random numbers that depend only on a seed and an index, so that any thread can draw any of them in any order.
class Noise {
 public:
  explicit Noise(std::uint64_t seed) : key_(scrambled(seed)), quantiles_(&half_variance_quantiles()) {}

  /// An independent sequence.
  Noise branch(std::uint64_t index) const { return Noise(bits(index)); }

  /// From 0 up to but without 1.
  double uniform(std::uint64_t index) const { return static_cast<double>(bits(index) >> 11) * 0x1p-53; }

  /// Standard normal. Adding two entries of a small table gives tails out to five deviations.
  float normal(std::uint64_t index) const {
    const std::uint64_t drawn = bits(index);
    return (*quantiles_)[drawn % kQuantiles] + (*quantiles_)[(drawn >> 32) % kQuantiles];
  }

 private:
  static constexpr int kQuantiles = 4096;
  using Quantiles = std::array<float, kQuantiles>;

  static const Quantiles& half_variance_quantiles();

  /// SplitMix64's output function.
  static std::uint64_t scrambled(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  std::uint64_t bits(std::uint64_t index) const { return scrambled(key_ + (index + 1) * 0x9e3779b97f4a7c15); }

  std::uint64_t key_;
  const Quantiles* quantiles_;
};

}  // namespace conestream
