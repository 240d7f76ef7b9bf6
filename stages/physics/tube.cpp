#include "stages/physics/tube.hpp"

#include <xraylib.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "stages/physics/materials.hpp"

// An electron is followed as it slows down in the anode. At each step it radiates, and it knocks out K electrons. What
// it makes there is dimmed by the tungsten between that depth and the surface. Lengths are in grams per square cm.
namespace conestream {
namespace {

constexpr int kTungsten = 74;
constexpr int kSteps = 128;
constexpr double kFineStructure = 1 / 137.036;

/// A photon's way out, for each unit of depth: the cotangent of the anode's angle.
constexpr double kWayOut = 4.70;
/// Electrons soon lose their direction, so their mean depth tends to this share of their whole path. The value was
/// chosen by comparing half-value layers with SpekPy's.
constexpr double kDiffusionDepth = 0.25;
/// Half of the electrons leave tungsten again, most of them early on their path.
constexpr double kBackscattered = 0.5, kBackscatterPath = 0.3;

struct Electron {
  double momentum = 0, speed = 0;
  double coulomb = 0;  ///< Elwert's factor is the ratio of this after and before a photon is radiated.

  explicit Electron(double kev)
      : momentum(std::sqrt(kev * (kev + 2 * kElectronKev))),
        speed(momentum / (kev + kElectronKev)),
        coulomb(1 / (speed * -std::expm1(-2 * std::numbers::pi * kFineStructure * kTungsten / speed))) {}
};

/// Bethe's stopping power, in keV for each unit of length.
double stopping_power(double kev) {
  constexpr double kExcitation = 0.727 / kElectronKev, kScale = 153.5 * kTungsten / 183.84;
  const double t = std::max(kev, 3.0) / kElectronKev;  // The formula fails for slower electrons.
  const double speed_squared = 1 - 1 / ((1 + t) * (1 + t));
  const double exchange = 1 - speed_squared + (t * t / 8 - (2 * t + 1) * std::numbers::ln2) / ((1 + t) * (1 + t));
  return kScale / speed_squared * (std::log(t * t * (t + 2) / (2 * kExcitation * kExcitation)) + exchange);
}

/// The electrons while they lose one step of their energy.
struct Stage {
  double kev;
  Electron electron;
  double exposure;  ///< Their path times the share that is left, over their speed squared, as both cross sections have.
  double depth = 0;

  /// The share that gets out of what is made here. The depths follow a gamma distribution of order two.
  double escaping(double attenuation) const {
    const double dimming = 1 + attenuation * kWayOut * depth / 2;
    return 1 / (dimming * dimming);
  }
};

/// By rising energy, from one step up to `kv`.
std::vector<Stage> slowing_down(double kv) {
  std::vector<Stage> stages;
  double whole_path = 0;
  for (int step = 1; step <= kSteps; ++step) {
    const double kev = kv * step / kSteps, lost_kev = kv / kSteps * (step == kSteps ? 0.5 : 1);
    stages.push_back({kev, Electron(kev), lost_kev / stopping_power(kev)});
    whole_path += stages.back().exposure;
  }
  double path_left = 0;
  for (Stage& stage : stages) {
    const double gone = 1 - (path_left + stage.exposure / 2) / whole_path;
    path_left += stage.exposure;
    stage.depth = kDiffusionDepth * whole_path * -std::expm1(-gone / kDiffusionDepth);
    stage.exposure *= (1 + kBackscattered * std::expm1(-gone / kBackscatterPath)) / std::pow(stage.electron.speed, 2);
  }
  return stages;
}

/// Born's cross section with Elwert's factor, in barns for each unit of the logarithm of the photon's energy.
double bremsstrahlung(const Electron& before, const Electron& after) {
  constexpr double kScale = 16.0 / 3 * kFineStructure * 0.0794 * kTungsten * kTungsten;
  return kScale * after.coulomb / before.coulomb *
         std::log((before.momentum + after.momentum) / (before.momentum - after.momentum));
}

/// Holes in the K shell come from the electrons, and from the half of the bremsstrahlung that goes into the anode.
SpectrumLine k_line(int line, const std::vector<Stage>& stages, const std::vector<SpectrumLine>& ionising) {
  const double kev = LineEnergy(kTungsten, line, nullptr), edge_kev = EdgeEnergy(kTungsten, K_SHELL, nullptr);
  const double attenuation = CS_Total(kTungsten, kev, nullptr);
  double holes = 0;  // Each counts as far as its photon gets out.
  for (const Stage& stage : stages) {
    if (stage.kev <= edge_kev) continue;
    // Bethe's cross section with the constant of Green and Cosslett.
    const double barns = 7.92e4 * std::log(stage.kev / edge_kev) / (edge_kev * kElectronKev / 2);
    holes += stage.exposure * barns * stage.escaping(attenuation);
  }
  const double k_share = 1 - 1 / JumpFactor(kTungsten, K_SHELL, nullptr);
  for (const SpectrumLine& photon : ionising) {
    // Over all inward directions, the share that gets out again has a closed form.
    const double ratio = attenuation * kWayOut / CS_Photo(kTungsten, photon.kev, nullptr);
    holes += photon.photons / 2 * k_share * std::log1p(ratio) / ratio;
  }
  return {kev, holes * FluorYield(kTungsten, K_SHELL, nullptr) * RadRate(kTungsten, line, nullptr)};
}

}  // namespace

std::vector<SpectrumLine> tungsten_spectrum(double kv) {
  const std::vector<Stage> stages = slowing_down(kv);
  // Photons lie half a step between the stages, and so do the electrons that they leave behind.
  const auto between = [kv](int step) { return kv * (step + 0.5) / kSteps; };
  std::vector<Electron> slowed;
  slowed.reserve(kSteps);
  for (int step = 0; step < kSteps; ++step) slowed.emplace_back(between(step));

  constexpr double kPastEdgeKev = 0.05;
  const double edge_kev = EdgeEnergy(kTungsten, K_SHELL, nullptr);
  std::vector<SpectrumLine> lines, ionising;
  for (int step = 0; step < kSteps; ++step) {
    const double kev = between(step);
    if (kev < kLowestKev) continue;
    // The step that holds tungsten's K edge is shared out, so that the spectrum changes smoothly with the voltage.
    const double above = std::clamp((kev - edge_kev) * kSteps / kv + 0.5, 0.0, 1.0);
    const double lower_kev = std::min(kev, edge_kev - kPastEdgeKev), upper_kev = std::max(kev, edge_kev + kPastEdgeKev);
    const double attenuation =
        std::lerp(CS_Total(kTungsten, lower_kev, nullptr), CS_Total(kTungsten, upper_kev, nullptr), above);
    double made = 0, escaped = 0;
    for (int at = step; at < kSteps; ++at) {
      const Stage& stage = stages[at];
      const double photons = stage.exposure * bremsstrahlung(stage.electron, slowed[at - step]) / (step + 0.5);
      made += photons;
      escaped += photons * stage.escaping(attenuation);
    }
    lines.push_back({kev, escaped});
    if (above > 0) ionising.push_back({upper_kev, above * made});
  }
  for (const int line : {KL2_LINE, KL3_LINE, KM2_LINE, KM3_LINE, KN2_LINE, KN3_LINE}) {
    if (const SpectrumLine peak = k_line(line, stages, ionising); peak.photons > 0) lines.push_back(peak);
  }
  std::ranges::sort(lines, {}, &SpectrumLine::kev);
  return lines;
}

}  // namespace conestream
