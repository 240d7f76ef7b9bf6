#pragma once

#include <utility>
#include <vector>

#include "simulator/beam/transmission.hpp"
#include "simulator/phantom.hpp"

namespace conestream::simulation {

/// The X-rays that pass a phantom unscattered. Any thread may ask for any view.
class Primary {
 public:
  explicit Primary(const Phantom& phantom);

  /// As a share of the signal in air. A pixel that the edge of a metal shape crosses is the mean of many rays.
  Image<float> signal(const Transmission& transmission, const Pose& pose, int columns, int rows) const;

 private:
  Phantom phantom_;
  Phantom metal_;  ///< Its metal, and the parts that may cut into that.
  /// Its voxels, split by their values: a volume for each of the amounts that occurs, and one unit of that amount.
  std::vector<std::pair<VoxelPhantom, Amounts>> layers_;
};

}  // namespace conestream::simulation
