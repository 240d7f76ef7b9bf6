#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "stages/scatter/scene.hpp"

namespace conestream::scatter {

/// Runs the functions of transport.hpp and detection.hpp. It decides nothing.
class ScatterBackend {
 public:
  virtual ~ScatterBackend() = default;

  /// Takes a scene in host memory, which must outlive the other two calls, and works out its outlooks.
  virtual void load(const Scene& scene) = 0;

  /// What emit() returns for the first `photons` of each key view, key after key.
  virtual std::vector<float> try_out(int photons) = 0;

  /// Follows `photons` for each of `keys`, which are the scene's with their boosts set. Returns each key's tallies.
  virtual std::vector<std::int64_t> follow(std::span<const KeyView> keys, int photons) = 0;
};

}  // namespace conestream::scatter
