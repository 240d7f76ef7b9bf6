#include "simulator/beam/transmission.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace conestream::simulation {
namespace {

// The table's axes. Water lies on a row. A line integral beyond the last column leaves nothing to measure.
constexpr int kRoots = 73, kShares = 24;
constexpr float kRootStep = 1.0F / 12, kShareStep = 0.05F, kLeastShare = -3 * kShareStep;

}  // namespace

Transmission::Transmission(const Spectrum& spectrum) : hardening_(kRoots, kShares) {
  for (std::size_t index = 0; const double share : spectrum.signal_shares()) {
    const double kev = spectrum.lines()[index++].kev;
    const auto rise = [kev](Substance substance) {
      return static_cast<float>(material_of(substance).per_mm(kev) / natural_per_mm(substance));
    };
    shares_.push_back(static_cast<float>(share));
    tissue_.push_back(rise(Substance::water));
    bony_.push_back(rise(Substance::bone) - rise(Substance::water));
    for (std::size_t metal = 0; metal < kMetals.size(); ++metal) metals_[metal].push_back(rise(kMetals[metal]));
  }
  for (int row = 0; row < kShares; ++row) {
    for (int column = 0; column < kRoots; ++column) {
      const float root = std::max(column * kRootStep, 0.03F), tissue = root * root;
      hardening_.at(column, row) = -std::log(exactly({tissue, tissue * (kLeastShare + row * kShareStep)})) / tissue;
    }
  }
}

float Transmission::exactly(const Amounts& integrals) const {
  constexpr float kOpaque = 60;  // Not far past this, floats underflow, which is slow.
  const auto all = [](const ByLine& values) { return Eigen::ArrayXf::Map(values.data(), std::ssize(values)); };
  const auto [titanium, steel, cobalt_chrome] = integrals.metals;
  const auto by_line = integrals.tissue * all(tissue_) + integrals.bony * all(bony_) + titanium * all(metals_[0]) +
                       steel * all(metals_[1]) + cobalt_chrome * all(metals_[2]);
  return (all(shares_) * (-by_line.min(kOpaque)).exp()).sum();
}

float Transmission::operator()(const Amounts& integrals) const {
  if (integrals.metal() > 0) return exactly(integrals);
  if (integrals.tissue <= 0) return 1;
  const float x = std::min(std::sqrt(integrals.tissue) / kRootStep, kRoots - 1.001F);
  const float y = std::clamp((integrals.bony / integrals.tissue - kLeastShare) / kShareStep, 0.0F, kShares - 1.001F);
  const int column = static_cast<int>(x), row = static_cast<int>(y);
  const auto along = [&](const float* at) { return at[0] + (x - column) * (at[1] - at[0]); };
  const float low = along(&hardening_.at(column, row)), high = along(&hardening_.at(column, row + 1));
  return std::exp(-integrals.tissue * (low + (y - row) * (high - low)));
}

}  // namespace conestream::simulation
