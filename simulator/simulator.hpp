#pragma once

#include <cstdint>
#include <vector>

#include "core/frame.hpp"
#include "core/setup.hpp"
#include "simulator/flaws.hpp"
#include "simulator/noise.hpp"
#include "simulator/phantoms.hpp"
#include "simulator/spectrum.hpp"

namespace conestream {

/// The tube and the panel.
struct Exposure {
  double photons = 100'000;   ///< A pixel in air, each frame. 0 means no photon noise.
  double read_noise = 3;      ///< In counts rms.
  double gain_spread = 0.02;  ///< From pixel to pixel, rms. Dark levels vary by the same share.
  bool shading = true;        ///< The heel effect, vignetting, and gain steps between readout panels.
  double flicker = 0;         ///< Of the dose from view to view, rms.
  bool polychromatic = false;
  std::vector<Defect> defects;
  std::uint64_t seed = 1;
  double dose = 1;              ///< Of the projections, where the flat's is 1.
  double exposure_control = 0;  ///< The dose rises and falls by this share, twice a turn.
  double full_scale = 65'535;   ///< The reading at which the panel saturates in projections.
  Collimator collimator;
  Breakdown breakdown = Breakdown::none;
};

/// A scanner with a phantom in it. Each frame depends only on its index and the seed, and any thread may ask for any.
class Simulator {
 public:
  /// Takes the detector's size and the poses from `setup`.
  Simulator(Setup setup, Phantom phantom, Exposure exposure = {});

  /// The setup that reconstructs frame(): the one given, with the true flat field, defect map and water polynomial.
  const Setup& setup() const { return setup_; }
  const Phantom& phantom() const { return phantom_; }

  /// Exact: without noise, spectrum or panel.
  Image<float> line_integrals(int view) const;

  /// Raw uint16 frames. Flats do not flicker.
  Frame frame(int view) const;
  Frame dark(int index) const;
  Frame flat(int index) const;

  /// The view's dose, where the flat's is 1.
  double dose(int view) const;

 private:
  /// `shade`, unless empty, is what the collimator lets through.
  Image<std::uint16_t> expose(const Image<float>& integrals, double dose, const Image<float>& shade,
                              const Noise& noise) const;

  Setup setup_;
  Phantom phantom_;
  Exposure exposure_;
  Noise noise_;
  Image<float> shade_;               ///< Empty if the collimator is in the flat, or there is none.
  std::vector<float> transmission_;  ///< By line integral.
};

}  // namespace conestream
