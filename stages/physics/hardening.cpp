#include "stages/physics/hardening.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "stages/physics/materials.hpp"
#include "stages/physics/spectrum.hpp"

namespace conestream {
namespace {

double relative(const Material& material, double kev) { return material.per_mm(kev) / material.per_mm(kReferenceKev); }

/// What a material has beyond water's dependence on energy, for each unit of its attenuation at 70 keV.
double excess(const Material& material, double kev) {
  return relative(material, kev) - relative(Material::water(), kev);
}

/// One line of a spectrum.
struct TableLine {
  double share, per_attenuation, per_hardness;
};

std::vector<TableLine> lines_of(const Spectrum& spectrum) {
  const std::vector<double> shares = spectrum.signal_shares();
  std::vector<TableLine> lines;
  for (std::size_t line = 0; line < shares.size(); ++line) {
    const double kev = spectrum.lines()[line].kev;
    lines.push_back({shares[line], relative(Material::water(), kev), excess(Material::bone(), kev)});
  }
  return lines;
}

}  // namespace

double hardness_of(const Material& material) {
  // These energies are those that get through a body.
  double product = 0, square = 0;
  for (const double kev : {55.0, 60.0, 80.0, 90.0, 100.0}) {
    product += excess(material, kev) * excess(Material::bone(), kev);
    square += std::pow(excess(Material::bone(), kev), 2);
  }
  return material.per_mm(kReferenceKev) * product / square;
}

HardnessCurve HardnessCurve::of_tissues() {
  constexpr double kDensestLung = 0.5;  // Of water. Lung is water and air, so it has no hardness.
  const auto point = [](const Material& material) {
    return std::array{material.per_mm(kReferenceKev), hardness_of(material)};
  };
  const std::array points{std::array{kDensestLung * Material::water().per_mm(kReferenceKev), 0.0},
                          point(Material::fat()), point(Material::water()), point(Material::bone()),
                          point(Material::titanium())};
  HardnessCurve curve;
  double slope = 0;
  for (int knot = 0; knot < kKnots; ++knot) {
    const double next = (points[knot + 1][1] - points[knot][1]) / (points[knot + 1][0] - points[knot][0]);
    curve.knots[knot] = static_cast<float>(points[knot][0]);
    curve.bends[knot] = static_cast<float>(next - slope);
    slope = next;
  }
  return curve;
}

std::vector<float> HardeningTable::tabulate(std::span<const Spectrum> spectra) {
  std::vector<std::vector<TableLine>> lines(spectra.size());
  std::ranges::transform(spectra, lines.begin(), lines_of);
  std::vector<float> table(spectra.size() * kHardnesses * kAttenuations);
  tbb::parallel_for(0, static_cast<int>(spectra.size()) * kHardnesses, [&](int row) {
    const double spaced = (row % kHardnesses - kRowOfWater) / kRowsPerHardness;
    const double hardness = spaced / std::max(1 - kCrowding * std::max(spaced, 0.0), 1e-2);
    for (int column = 0; column < kAttenuations; ++column) {
      // No material has more hardness than three times its attenuation, or less than minus a fifth of it. Beyond those
      // limits the table goes on smoothly, and is kept from showing a gain in signal that no ray could have.
      const double attenuation = column * kAttenuationStep;
      const double possible = std::clamp(hardness, -0.2 * attenuation - 0.05, 3.5 * attenuation + 0.25);
      double signal = 0;
      for (const TableLine& line : lines[row / kHardnesses]) {
        signal +=
            line.share * std::exp(-std::max(attenuation * line.per_attenuation + possible * line.per_hardness, -1.0));
      }
      table[static_cast<std::size_t>(row) * kAttenuations + column] = static_cast<float>(-std::log(signal + 1e-300));
    }
  });
  return table;
}

float HardeningTable::hardness_worth(float attenuation, float spectrum) const {
  constexpr float kSomeBone = 0.5F;
  const Reading soft = read(attenuation, 0, spectrum);
  return (read(attenuation, kSomeBone, spectrum).integral - soft.integral) / (kSomeBone * soft.slope);
}

}  // namespace conestream
