#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/frame.hpp"
#include "core/setup.hpp"
#include "pipeline/backend_choice.hpp"
#include "simulator/flaws.hpp"
#include "simulator/noise.hpp"
#include "simulator/phantoms.hpp"
#include "simulator/spectrum.hpp"

namespace conestream {

namespace simulation {
class BeamModel;
}

/// The tube and the panel, and how still the patient lies.
struct Exposure {
  double photons = 100'000;    ///< A pixel in air, each frame. 0 means no photon noise.
  double read_noise = 3;       ///< In counts rms.
  double gain_spread = 0.02;   ///< From pixel to pixel, rms. Dark levels vary by the same share.
  bool shading = true;         ///< The heel effect, vignetting, and gain steps between readout panels.
  double flicker = 0;          ///< Of the dose from view to view, rms.
  bool polychromatic = false;  ///< All hardens the beam as water does. A setup's stated beam takes the place of this.
  std::vector<Defect> defects;
  std::uint64_t seed = 1;
  double dose = 1;              ///< Of the projections, where the flat's is 1.
  double exposure_control = 0;  ///< The dose rises and falls by this share, twice a turn.
  double full_scale = 65'535;   ///< The reading at which the panel saturates in projections.
  Collimator collimator;
  Breakdown breakdown = Breakdown::none;
  double motion_mm = 0;                    ///< As in with_motion(). The phantom is the patient's mean place.
  BackendKind backend = BackendKind::cpu;  ///< Where scatter is estimated.
};

/// A scanner with a phantom in it. Each frame depends only on its index and the seed, and any thread may ask for any.
class Simulator {
 public:
  /// Takes the detector's size, the poses and the beam from `setup`. With a beam, it estimates the scatter here.
  Simulator(Setup setup, Phantom phantom, Exposure exposure = {});

  /// The setup that reconstructs frame(): the one given, with the true flat field, defect map and water polynomial.
  const Setup& setup() const { return setup_; }
  const Phantom& phantom() const { return phantom_; }

  /// Exact: without noise, spectrum or panel.
  Image<float> line_integrals(int view) const;

  /// What a flawless panel measures, as a share of its signal in air: with the spectrum, the collimator and scatter.
  Image<float> signal(int view) const;

  /// Raw uint16 frames. Flats do not flicker.
  Frame frame(int view) const;
  Frame dark(int index) const;
  Frame flat(int index) const;

  /// The view's dose, where the flat's is 1.
  double dose(int view) const;

 private:
  Image<std::uint16_t> expose(const Image<float>& passed, double dose, const Noise& noise) const;

  Setup setup_;
  Phantom phantom_;
  Exposure exposure_;
  Noise noise_;
  std::vector<Pose> poses_;                            ///< As the phantom sees them.
  std::shared_ptr<const simulation::BeamModel> beam_;  ///< Null unless the setup states a beam.
  Image<float> shade_;                                 ///< Empty if the collimator is in the flat, or there is none.
  std::vector<float> transmission_;                    ///< By line integral.
};

}  // namespace conestream
