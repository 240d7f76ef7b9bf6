#include "stages/physics/spectrum.hpp"

#include <xraylib.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "stages/physics/tube.hpp"

namespace conestream {
namespace {

using Lines = std::vector<SpectrumLine>;

constexpr std::size_t kMostLines = 64;
constexpr int kMergedBands = 48;

double photons_in(const Lines& lines) {
  double sum = 0;
  for (const SpectrumLine& line : lines) sum += line.photons;
  return sum;
}

/// Returns whether any photons to speak of get through.
bool filter(Lines& lines, const std::vector<Layer>& filtration) {
  const double before = photons_in(lines);
  for (const Layer& layer : filtration) {
    const Material material = Material::named(layer.material);
    for (SpectrumLine& line : lines) line.photons *= std::exp(-material.per_mm(line.kev) * layer.mm);
  }
  return photons_in(lines) > 1e-9 * before;
}

/// Soft lines that carry next to nothing only get weaker in the patient. Hard ones may be all that is left.
void drop_idle_lines(Lines& lines) {
  const double faint = 1e-6 * photons_in(lines);
  lines.erase(lines.begin(), std::ranges::find_if(lines, [&](auto& line) { return line.photons > faint; }));
  std::erase_if(lines, [](auto& line) { return line.photons <= 0; });
}

/// The lines of a band become one at their mean energy. Bands have the same relative width, and also end at
/// `edges_kev`, where the panel's response jumps.
Lines merged(const Lines& lines, const std::vector<double>& edges_kev) {
  const double lowest = lines.front().kev, span = std::log(1.001 * lines.back().kev / lowest);
  Lines bands;
  long last_band = -1;
  for (const auto& [kev, photons] : lines) {
    const long band = static_cast<long>(kMergedBands * std::log(kev / lowest) / span) +
                      std::ranges::count_if(edges_kev, [kev](double edge) { return edge < kev; });
    if (band != last_band) bands.emplace_back();
    last_band = band;
    bands.back().photons += photons;
    bands.back().kev += (kev - bands.back().kev) * (photons / bands.back().photons);
  }
  return bands;
}

/// Of a photon that a sheet absorbs, the energy that leaves again as K fluorescence, times the sheet's attenuation by
/// such absorption.
double fluorescence_loss(const Material& sheet, double mm, double kev) {
  double loss = 0;
  for (const auto& [element, mass_share] : sheet.elements()) {
    const double line_kev = LineEnergy(element, KL3_LINE, nullptr);
    if (line_kev < kLowestKev || kev <= EdgeEnergy(element, K_SHELL, nullptr)) continue;
    const double k_per_mm = CS_Photo(element, kev, nullptr) * (1 - 1 / JumpFactor(element, K_SHELL, nullptr)) *
                            mass_share * sheet.grams_per_ml() / 10;
    const double escaping = 1 / (1 + 2 * sheet.per_mm(line_kev) * mm);  // Wigner's approximation for a slab.
    loss += k_per_mm * FluorYield(element, K_SHELL, nullptr) * escaping * line_kev;
  }
  return loss;
}

}  // namespace

Spectrum::Spectrum(const BeamSettings& beam, std::optional<double> kv) : lines_(beam.spectrum) {
  if (!beam.is_stated()) throw Error("a spectrum needs a stated beam");
  const double tube_kv = beam.spectrum.empty() ? kv.value_or(beam.kv.front()) : 0;
  if (lines_.empty()) lines_ = tungsten_spectrum(tube_kv);
  std::ranges::stable_sort(lines_, {}, &SpectrumLine::kev);
  if (!filter(lines_, beam.filtration)) {
    throw InputError("{}no photons get through the filtration, which is in mm",
                     beam.spectrum.empty() ? fmt::format("at {:g} kV, ", tube_kv) : "");
  }
  drop_idle_lines(lines_);

  std::vector<double> edges_kev;
  if (beam.scintillator) {
    scintillator_ = Material::named(beam.scintillator->material);
    scintillator_mm_ = beam.scintillator->mm;
    for (const Material::Element& element : scintillator_->elements()) {
      edges_kev.push_back(EdgeEnergy(element.atomic_number, K_SHELL, nullptr));
    }
  }
  if (lines_.size() > kMostLines) lines_ = merged(lines_, edges_kev);
  const double photons = photons_in(lines_);
  for (SpectrumLine& line : lines_) line.photons /= photons;
}

double Spectrum::response(double kev) const {
  if (!scintillator_) return kev;
  const double absorbing = scintillator_->photoelectric_per_mm(kev), scattering = scintillator_->compton_per_mm(kev);
  // A scattered photon is taken to leave the sheet, so that only the electron's mean recoil stays.
  const double recoil = kev * kev / (kElectronKev + 2.2 * kev);
  const double kept = absorbing * kev + scattering * recoil - fluorescence_loss(*scintillator_, scintillator_mm_, kev);
  return -std::expm1(-(absorbing + scattering) * scintillator_mm_) * kept / (absorbing + scattering);
}

std::vector<double> Spectrum::signal_shares() const {
  std::vector<double> shares;
  double signal = 0;
  for (const auto& [kev, photons] : lines_) {
    shares.push_back(photons * response(kev));
    signal += shares.back();
  }
  for (double& share : shares) share /= signal;
  return shares;
}

}  // namespace conestream
