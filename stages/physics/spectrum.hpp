#pragma once

#include <optional>
#include <vector>

#include "core/setup/beam_settings.hpp"
#include "stages/physics/materials.hpp"

namespace conestream {

/// The photons that reach the patient, and what the panel makes of a photon.
class Spectrum {
 public:
  /// `beam` must be stated. `kv` is one view's, and takes the place of the beam's first. A spectrum from a file ignores
  /// it. Throws an InputError if no photon gets through the filtration.
  explicit Spectrum(const BeamSettings& beam, std::optional<double> kv = {});

  /// At most 64, by rising energy. Their photons add up to 1.
  const std::vector<SpectrumLine>& lines() const { return lines_; }

  /// The energy, in keV, that the panel takes from one photon that falls squarely on it.
  double response(double kev) const;

  /// Each line's share of the panel's signal in air. They add up to 1.
  std::vector<double> signal_shares() const;

 private:
  std::vector<SpectrumLine> lines_;
  std::optional<Material> scintillator_;
  double scintillator_mm_ = 0;
};

}  // namespace conestream
