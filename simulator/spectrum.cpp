#include "simulator/spectrum.hpp"

#include <array>
#include <cmath>

#include "calib/linear_fit.hpp"
#include "simulator/substance.hpp"

namespace conestream {
namespace {

struct EnergyBin {
  double share, water_per_mm;
};

// About 30, 40, 50, 60, 80 and 100 keV.
constexpr EnergyBin kSpectrum[] = {{0.2, 0.0376},  {0.22, 0.0268}, {0.19, 0.0227},
                                   {0.16, 0.0206}, {0.14, 0.0184}, {0.09, 0.0171}};

}  // namespace

double polychromatic_transmission(double integral) {
  double transmission = 0;
  for (const EnergyBin& bin : kSpectrum)
    transmission += bin.share * std::exp(-integral * bin.water_per_mm / kWaterPerMm);
  return transmission;
}

std::vector<double> water_polynomial(const std::function<double(double)>& transmission) {
  constexpr int kTerms = 5, kSamples = 200;
  constexpr double kThickest = 11;  // Sixteen bits can measure no more.
  double last = kThickest;          // A soft beam gets there sooner.
  while (transmission(last) < std::exp(-1.2 * kThickest)) last *= 0.9;
  LinearFit fit(kTerms);
  for (int sample = 1; sample <= kSamples; ++sample) {
    const double integral = last * sample / kSamples, measured = -std::log(transmission(integral));
    std::array<double, kTerms> powers{};
    for (int term = 0; term < kTerms; ++term) powers[term] = std::pow(measured, term + 1);
    fit.add(powers, integral, 1 / integral);
  }
  return fit.solve();
}

}  // namespace conestream
