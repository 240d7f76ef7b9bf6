#include "simulator/substance.hpp"

#include <algorithm>

namespace conestream {
namespace {

/// The share of spongy bone's volume that is bone. The rest is like water.
constexpr double kTrabeculae = 0.12;

/// The blend of water and bone that agrees with fat at 70 keV, and at a soft energy that still gets through a body.
double bony_share_of_fat() {
  constexpr double kSoftKev = 40;
  const auto rise = [](const Material& material) { return material.per_mm(kSoftKev) / material.per_mm(kReferenceKev); };
  return (rise(Material::fat()) - rise(Material::water())) / (rise(Material::bone()) - rise(Material::water()));
}

double bony_share(Substance tissue) {
  static const double of_fat = bony_share_of_fat();
  if (tissue == Substance::spongy_bone) return kTrabeculae * natural_per_mm(Substance::bone) / natural_per_mm(tissue);
  if (tissue == Substance::fat) return of_fat;
  return tissue == Substance::bone ? 1 : 0;
}

}  // namespace

const Material& material_of(Substance substance) {
  static const std::array all{Material::water(),
                              Material::fat(),
                              Material::bone(),
                              Material::bone(),
                              Material::titanium(),
                              Material::steel(),
                              Material::named("cobalt-chrome")};
  return all.at(static_cast<std::size_t>(substance));
}

double natural_per_mm(Substance substance) {
  const double per_mm =
      kWaterPerMm * material_of(substance).per_mm(kReferenceKev) / Material::water().per_mm(kReferenceKev);
  return substance == Substance::spongy_bone ? kWaterPerMm + kTrabeculae * (per_mm - kWaterPerMm) : per_mm;
}

Amounts Amounts::of(Substance substance, double per_mm) {
  if (!is_metal(substance)) return {static_cast<float>(per_mm), static_cast<float>(per_mm * bony_share(substance))};
  Amounts amounts;
  amounts.metals.at(std::ranges::find(kMetals, substance) - kMetals.begin()) = static_cast<float>(per_mm);
  return amounts;
}

Amounts Amounts::by_value(double per_mm) {
  const auto natural = [](Substance substance, double density = 1) {
    return of(substance, density * natural_per_mm(substance));
  };
  // Enamel and contrast agent are denser than cortical bone, and still no metal.
  static const std::array knots{Amounts{},
                                natural(Substance::fat),
                                natural(Substance::water),
                                natural(Substance::bone),
                                natural(Substance::bone, 2),
                                natural(Substance::titanium),
                                natural(Substance::steel)};
  const auto* above = std::ranges::lower_bound(knots.begin() + 1, knots.end(), per_mm, {}, &Amounts::total);
  if (above == knots.end()) return of(Substance::steel, per_mm);
  const Amounts& below = *(above - 1);
  const auto share = static_cast<float>((per_mm - below.total()) / (above->total() - below.total()));
  Amounts mix;
  mix.add(below, 1 - share);
  mix.add(*above, share);
  return mix;
}

}  // namespace conestream
