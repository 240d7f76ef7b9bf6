#include "stages/scatter/spectra.hpp"

#include <algorithm>
#include <numeric>

namespace conestream::scatter {
namespace {

/// How many levels it takes to hold a spectrum.
int levels_for(const Spectrum& spectrum) {
  return static_cast<int>(std::max(level_of(spectrum.lines().back().kev), 0.0)) + 2;
}

/// Each level's share of the signal in air. A line is split between the levels on either side of it.
std::vector<double> level_shares(const Spectrum& spectrum, std::span<const double> responses) {
  std::vector<double> shares(responses.size());
  for (const auto& [kev, photons] : spectrum.lines()) {
    const double level = std::max(level_of(kev), 0.0);
    const int below = static_cast<int>(level);
    shares[below] += (below + 1 - level) * photons * responses[below];
    shares[below + 1] += (level - below) * photons * responses[below + 1];
  }
  const double signal = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= signal;
  return shares;
}

std::vector<double> by_band(const std::vector<double>& levels) {
  std::vector<double> bands((levels.size() + kLevelsPerBand - 1) / kLevelsPerBand);
  for (std::size_t level = 0; level < levels.size(); ++level) bands[level / kLevelsPerBand] += levels[level];
  return bands;
}

}  // namespace

Spectra::Spectra(std::span<const Spectrum* const> of_views, CrossSections& tables) {
  int levels = 0;
  for (const Spectrum* spectrum : of_views) levels = std::max(levels, levels_for(*spectrum));
  tables.prepare(levels, *of_views.front());
  const auto responses = std::span(tables.responses).first(levels);

  std::vector<double> mean(levels), shares;
  for (std::size_t view = 0; view < of_views.size(); ++view) {
    if (view == 0 || of_views[view] != of_views[view - 1]) shares = level_shares(*of_views[view], responses);
    for (int level = 0; level < levels; ++level) mean[level] += shares[level] / static_cast<double>(of_views.size());
    view_bands_.push_back(by_band(shares));
  }
  mean_bands_ = by_band(mean);

  double below = 0;
  for (int level = 0; level < levels; ++level) {
    emissions_.push_back({static_cast<float>(below), mean[level] > 0 ? static_cast<float>(1 / responses[level]) : 0});
    below += mean[level];
  }
}

float Spectra::weight(int view, int band) const {
  return mean_bands_[band] > 0 ? static_cast<float>(view_bands_[view][band] / mean_bands_[band]) : 0;
}

}  // namespace conestream::scatter
