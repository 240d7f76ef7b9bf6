#pragma once

#include <array>

#include "stages/physics/materials.hpp"

namespace conestream {

/// Phantoms state their attenuation on a scale where water has this. Their Hounsfield units are those at 70 keV.
constexpr double kWaterPerMm = 0.02;

constexpr double per_mm_of(double hounsfield) { return kWaterPerMm * (1 + hounsfield / 1000); }
constexpr double hounsfield_of(double per_mm) { return 1000 * (per_mm / kWaterPerMm - 1); }

/// How an attenuation changes with the energy. Soft tissue is water of another density.
enum class Substance { water, fat, spongy_bone, bone, titanium, steel, cobalt_chrome };

constexpr std::array kMetals{Substance::titanium, Substance::steel, Substance::cobalt_chrome};

constexpr bool is_metal(Substance substance) { return substance >= Substance::titanium; }

/// Spongy bone is a mix, and gives cortical bone.
const Material& material_of(Substance substance);

/// At its natural density, on the phantoms' scale.
double natural_per_mm(Substance substance);

/// An attenuation or a line integral, split by how it changes with the energy. Across the energies of X-ray tubes,
/// every tissue changes like some blend of water and bone.
struct Amounts {
  float tissue = 0;
  float bony = 0;  ///< The part of `tissue` that changes like bone. Fat's is negative.
  std::array<float, kMetals.size()> metals{};

  static Amounts of(Substance substance, double per_mm);

  /// What a voxel of a CT is taken to hold: a mix of the two substances that are nearest in value.
  static Amounts by_value(double per_mm);

  float metal() const { return metals[0] + metals[1] + metals[2]; }
  float total() const { return tissue + metal(); }

  void add(const Amounts& other, float times) {
    tissue += times * other.tissue;
    bony += times * other.bony;
    for (std::size_t at = 0; at < metals.size(); ++at) metals[at] += times * other.metals[at];
  }
};

}  // namespace conestream
