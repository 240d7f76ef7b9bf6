#include "stages/scatter/smoothing.hpp"

#include <algorithm>
#include <numeric>

namespace conestream::scatter {

void add_to(Bins& sum, float weight, const Bins& part) {
  if (weight == 0) return;
  for (int bin = 0; bin < kBins; ++bin) sum[bin] += weight * part[bin];
}

Smoothing::Smoothing(double width) {
  for (int pixel = 0; pixel < kPixelsAcross; ++pixel) {
    const auto offset_of = [&](int bin) { return ((bin + 0.5) / kBinsAcross - (pixel + 0.5) / kPixelsAcross) / width; };
    const auto weighted_powers = [](double x) { return std::exp(-x * x / 2) * Vec3{1, x, x * x}; };
    std::array<Vec3, 3> moments;
    for (int bin = 0; bin < kBinsAcross; ++bin) {
      const double x = offset_of(bin);
      for (int power = 0; power < 3; ++power) moments[power] = moments[power] + std::pow(x, power) * weighted_powers(x);
    }
    const Vec3 constant_term = coordinates({1, 0, 0}, moments[0], moments[1], moments[2]);
    for (int bin = 0; bin < kBinsAcross; ++bin) {
      const double weight = dot(constant_term, weighted_powers(offset_of(bin)));
      // Denormal numbers are slow.
      weights_[bin][pixel] = std::abs(weight) < 1e-9 ? 0 : static_cast<float>(weight);
    }
  }
}

void Smoothing::apply(const Bins& bins, float* picture) const {
  constexpr int kPixels = kPixelsAcross * kPixelsAcross;
  const float mean = std::reduce(bins.begin(), bins.end()) / kBins;
  if (!(mean > 0)) {
    std::fill_n(picture, kPixels, 0.0F);
    return;
  }
  // The floor gives an empty bin a logarithm.
  constexpr float kFloor = 0.01F;
  using Row = std::array<float, kPixelsAcross>;
  std::array<Row, kBinsAcross> wide{};
  for (int row = 0; row < kBinsAcross; ++row) {
    for (int bin = 0; bin < kBinsAcross; ++bin) {
      const float logarithm = std::log(greater(bins[row * kBinsAcross + bin] / mean, 0) + kFloor);
      for (int pixel = 0; pixel < kPixelsAcross; ++pixel) wide[row][pixel] += weights_[bin][pixel] * logarithm;
    }
  }
  for (int row = 0; row < kPixelsAcross; ++row) {
    Row logarithms{};
    for (int bin = 0; bin < kBinsAcross; ++bin) {
      for (int pixel = 0; pixel < kPixelsAcross; ++pixel) logarithms[pixel] += weights_[bin][row] * wide[bin][pixel];
    }
    for (int pixel = 0; pixel < kPixelsAcross; ++pixel) {
      picture[row * kPixelsAcross + pixel] = greater(transmission(-logarithms[pixel]) - kFloor, 0);
    }
  }
  // Smoothing logarithms loses a little of what is noisy or peaked, so the total is put back.
  const float scale = mean / greater(std::reduce(picture, picture + kPixels) / kPixels, kFloor);
  for (int pixel = 0; pixel < kPixels; ++pixel) picture[pixel] *= scale;
}

}  // namespace conestream::scatter
