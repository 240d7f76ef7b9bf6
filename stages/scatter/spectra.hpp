#pragma once

#include <span>
#include <vector>

#include "stages/scatter/scene.hpp"

namespace conestream::scatter {

/// The views' spectra on the ladder of levels. Photons are drawn from their mean, and each view then weighs the
/// scatter from each band by its own spectrum.
class Spectra {
 public:
  /// Takes a spectrum for each view, and prepares the tables for them. They all have the first one's panel.
  Spectra(std::span<const Spectrum* const> of_views, CrossSections& tables);

  std::span<const Emission> emissions() const { return emissions_; }

  /// The band's share of a view's signal in air, over its share of the mean's.
  float weight(int view, int band) const;

 private:
  std::vector<Emission> emissions_;
  std::vector<std::vector<double>> view_bands_;
  std::vector<double> mean_bands_;
};

}  // namespace conestream::scatter
