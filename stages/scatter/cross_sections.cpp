#include "stages/scatter/cross_sections.hpp"

#include <xraylib.h>

#include <algorithm>
#include <utility>

#include "stages/physics/materials.hpp"

namespace conestream::scatter {
namespace {

constexpr double kElectronKev = 510.999, kKevAngstrom = 12.39842;
constexpr double kHighestKev = 800;  // xraylib's tables end here.

using ByAngle = std::array<double, kAngles>;

std::array<const Material*, kMaterials> materials() {
  return {&Material::fat(), &Material::water(), &Material::bone(), &Material::titanium(), &Material::steel()};
}

/// `angle` counts in the steps of angle_index().
double turn_at(double angle) { return 2 * (angle / kAngles) * (angle / kAngles); }
double steradians_of(int angle) { return 2 * std::numbers::pi * (turn_at(angle + 1) - turn_at(angle)); }
double kev_after_compton(double kev, double turn) { return kev / (1 + kev / kElectronKev * turn); }
double levels_lost(double kev, double turn) { return level_of(kev) - level_of(kev_after_compton(kev, turn)); }

double relative_attenuation(const Material& material, double kev) {
  return material.per_mm(kev) / material.per_mm(kReferenceKev);
}

Attenuation attenuation_at(double kev) {
  const double water = relative_attenuation(Material::water(), kev);
  return {static_cast<float>(water), static_cast<float>(relative_attenuation(Material::bone(), kev) - water)};
}

/// Fits a parabola in the turn to the attenuation after Compton scattering.
void fit_attenuation(Level& level) {
  constexpr float kNear = 0.5F, kFar = 1.5F;
  level.attenuation = attenuation_at(level.kev);
  const Attenuation near = attenuation_at(kev_after_compton(level.kev, kNear));
  const Attenuation far = attenuation_at(kev_after_compton(level.kev, kFar));
  for (const auto part : {&Attenuation::value, &Attenuation::hardness}) {
    const float near_slope = (near.*part - level.attenuation.*part) / kNear;
    const float far_slope = (far.*part - level.attenuation.*part) / kFar;
    level.per_turn_squared.*part = (far_slope - near_slope) / (kFar - kNear);
    level.per_turn.*part = near_slope - kNear * level.per_turn_squared.*part;
  }
}

/// A material's incoherent scattering function and squared form factor, as sums over free atoms.
class AtomicFactors {
 public:
  struct Factors {
    double incoherent = 0, coherent = 0;
  };

  explicit AtomicFactors(const Material& material) {
    for (int index = 0; index < kCount; ++index) {
      const double momentum = kLeastMomentum * std::exp2(index / kPerOctave);
      for (const auto& [number, mass_share] : material.elements()) {
        const double atoms = mass_share / AtomicWeight(number, nullptr), form = FF_Rayl(number, momentum, nullptr);
        table_[index].incoherent += atoms * SF_Compt(number, momentum, nullptr);
        table_[index].coherent += atoms * form * form;
      }
    }
  }

  /// The momentum is the sine of half the angle over the wavelength in angstroms.
  Factors at(double momentum) const {
    const double place = std::clamp(kPerOctave * std::log2(momentum / kLeastMomentum), 0.0, kCount - 1.001);
    const int below = static_cast<int>(place);
    return {std::lerp(table_[below].incoherent, table_[below + 1].incoherent, place - below),
            std::lerp(table_[below].coherent, table_[below + 1].coherent, place - below)};
  }

 private:
  static constexpr int kCount = 160;
  static constexpr double kLeastMomentum = 0.01, kPerOctave = 12;
  std::array<Factors, kCount> table_;
};

const AtomicFactors& factors_of(int material) {
  static const std::vector<AtomicFactors> all = [] {
    std::vector<AtomicFactors> made;
    for (const Material* each : materials()) made.emplace_back(*each);
    return made;
  }();
  return all[material];
}

void scale_to_total(ByAngle& per_steradian, double total) {
  double sum = 0;
  for (int angle = 0; angle < kAngles; ++angle) sum += per_steradian[angle] * steradians_of(angle);
  for (double& value : per_steradian) value *= total / sum;
}

/// Klein and Nishina's and Thomson's laws, times the atomic factors. They are not to scale.
std::pair<ByAngle, ByAngle> compton_and_rayleigh(int material, double kev) {
  ByAngle compton, rayleigh;
  for (int angle = 0; angle < kAngles; ++angle) {
    const double turn = (turn_at(angle) + turn_at(angle + 1)) / 2, sine_squared = turn * (2 - turn);
    const double kept = kev_after_compton(kev, turn) / kev;
    const auto [incoherent, coherent] = factors_of(material).at(std::sqrt(turn / 2) * kev / kKevAngstrom);
    compton[angle] = kept * kept * (kept + 1 / kept - sine_squared) * incoherent;
    rayleigh[angle] = (2 - sine_squared) * coherent;
  }
  return {compton, rayleigh};
}

void append_quantiles(const ByAngle& compton, const ByAngle& rayleigh, double kev, std::vector<Deflection>& table) {
  std::array<double, kAngles + 1> below{};
  for (int angle = 0; angle < kAngles; ++angle) {
    below[angle + 1] = below[angle] + (compton[angle] + rayleigh[angle]) * steradians_of(angle);
  }
  for (int quantile = 0, angle = 0; quantile <= kQuantiles; ++quantile) {
    const double wanted = below.back() * quantile / kQuantiles;
    while (angle < kAngles - 1 && below[angle + 1] < wanted) ++angle;
    const double within = (wanted - below[angle]) / (below[angle + 1] - below[angle]);
    const double turn = std::lerp(turn_at(angle), turn_at(angle + 1), within);
    const double compton_share = compton[angle] / (compton[angle] + rayleigh[angle]);
    table.push_back({static_cast<float>(turn), static_cast<float>(compton_share * levels_lost(kev, turn))});
  }
}

}  // namespace

std::array<Attenuation, kMaterials> material_knots() {
  constexpr double kSecondKev = 45;  // Each material's attenuation is exact here and at kReferenceKev.
  const Attenuation basis = attenuation_at(kSecondKev);
  std::array<Attenuation, kMaterials> knots;
  std::ranges::transform(materials(), knots.begin(), [&](const Material* material) {
    const double value = material->per_mm(kReferenceKev);
    const double hardness = (material->per_mm(kSecondKev) - value * basis.value) / basis.hardness;
    return Attenuation{static_cast<float>(value), static_cast<float>(hardness)};
  });
  return knots;
}

void CrossSections::add_level() {
  const double kev = std::min(kev_of(static_cast<double>(levels.size())), kHighestKev);
  Level level{.kev = static_cast<float>(kev)};
  fit_attenuation(level);
  for (int index = 0; index < kMaterials; ++index) {
    const Material& material = *materials()[index];
    const double per_mm = material.per_mm(kev);
    const double compton_share = material.compton_per_mm(kev) / per_mm;
    const double rayleigh_share = material.rayleigh_per_mm(kev) / per_mm;
    level.per_mm[index] = static_cast<float>(per_mm);
    level.survival[index] = static_cast<float>(compton_share + rayleigh_share);

    auto [compton, rayleigh] = compton_and_rayleigh(index, kev);
    scale_to_total(compton, compton_share);
    scale_to_total(rayleigh, rayleigh_share);
    compton_.insert(compton_.end(), compton.begin(), compton.end());
    rayleigh_.insert(rayleigh_.end(), rayleigh.begin(), rayleigh.end());
    append_quantiles(compton, rayleigh, kev, deflections);
  }
  levels.push_back(level);
}

void CrossSections::prepare(int count, const Spectrum& spectrum) {
  while (std::ssize(levels) < count) add_level();
  const std::vector<double> before = std::exchange(responses, {});
  for (const Level& level : levels) responses.push_back(spectrum.response(level.kev));
  if (responses == before) return;

  signals.resize(compton_.size());
  for (int level = 0; level < std::ssize(levels); ++level) {
    const double kev = levels[level].kev, stopped = std::clamp(responses[level] / kev, 0.01, 1 - 1e-9);
    levels[level].panel_depth = static_cast<float>(-std::log1p(-stopped));
    for (int angle = 0; angle < kAngles; ++angle) {
      const double after = std::max(level - levels_lost(kev, turn_at(angle + 0.5)), 0.0);
      const int below = static_cast<int>(after);
      const double response = std::lerp(responses[below], responses[std::min(below + 1, level)], after - below);
      for (int material = 0; material < kMaterials; ++material) {
        const int at = (level * kMaterials + material) * kAngles + angle;
        signals[at] = static_cast<float>(compton_[at] * response + rayleigh_[at] * responses[level]);
      }
    }
  }
}

}  // namespace conestream::scatter
