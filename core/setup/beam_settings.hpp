#pragma once

#include <optional>
#include <string>
#include <vector>

namespace conestream {

struct SpectrumLine {
  double kev = 0, photons = 0;  ///< Only the ratios of the photons count.

  bool operator==(const SpectrumLine&) const = default;
};

/// A sheet that the beam passes through.
struct Layer {
  std::string material;
  double mm = 0;

  bool operator==(const Layer&) const = default;
};

/// The X-rays before the patient, and what the grid and the panel make of them. Only refinement uses this.
struct BeamSettings {
  std::vector<SpectrumLine> spectrum;  ///< Either this or `kv`.
  std::vector<double> kv;              ///< One for all views, or one a view.
  std::vector<Layer> filtration;
  std::optional<Layer> scintillator;  ///< Without one, the panel sums all the energy that reaches it.
  double scatter = 1;                 ///< The share that passes the grid, relative to the primary's.

  bool is_stated() const { return !spectrum.empty() || !kv.empty(); }
  bool operator==(const BeamSettings&) const = default;
};

}  // namespace conestream
