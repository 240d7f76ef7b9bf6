#pragma once

#include <vector>

#include "core/image.hpp"
#include "simulator/substance.hpp"
#include "stages/physics/spectrum.hpp"

namespace conestream::simulation {

/// The share of the panel's signal that one spectrum keeps behind given amounts of matter.
class Transmission {
 public:
  explicit Transmission(const Spectrum& spectrum);

  float operator()(const Amounts& integrals) const;

 private:
  /// A number for each of the spectrum's lines.
  using ByLine = std::vector<float>;

  /// The sum over the lines.
  float exactly(const Amounts& integrals) const;

  ByLine shares_;
  ByLine tissue_, bony_;  ///< What each of the amounts is multiplied by.
  std::array<ByLine, kMetals.size()> metals_;
  /// For tissue alone: the measured line integral over the true one, by the root of that and by the bony share.
  Image<float> hardening_;
};

}  // namespace conestream::simulation
