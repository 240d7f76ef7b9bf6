#include "calib/detector/lag.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "calib/linear_fit.hpp"
#include "calib/nonlinear_fit.hpp"
#include "config/limits.hpp"
#include "core/error.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kMostTerms = 3, kFewestFrames = 8;

struct Decay {
  std::vector<double> signals;
  /// For how many frames the beam was on. Unless the series shows that, it was on until the panel had settled.
  std::optional<int> lit_frames;

  /// What a term with a share of 1 leaves in a frame.
  double left_by(double decay, std::size_t frame) const {
    return std::pow(decay, frame) * (lit_frames ? 1 - std::pow(decay, *lit_frames) : 1);
  }
};

Decay decay_in(const Series& afterglow, const SeriesAverage& darks, const SeriesAverage& flats) {
  std::vector<double> signals = frame_levels(afterglow, darks.mean.columns, darks.mean.rows);
  for (double& signal : signals) signal -= darks.level();
  const double flat_signal = flats.level() - darks.level(), brightest = std::ranges::max(signals);
  const bool shows_beam = brightest > 0.25 * flat_signal;
  const auto is_lit = [&](double signal) { return shows_beam && signal > 0.25 * brightest; };
  const auto first_lit = shows_beam ? std::ranges::find_if(signals, is_lit) : signals.begin();
  const auto first_dark = std::find_if_not(first_lit, signals.end(), is_lit);
  if (signals.end() - first_dark < kFewestFrames || std::any_of(first_dark, signals.end(), is_lit)) {
    throw InputError("the afterglow must end with at least {} frames after the beam goes off, and it must go off once",
                     kFewestFrames);
  }
  const double lit_signal = shows_beam ? median(std::vector(first_lit, first_dark)) : flat_signal;
  Decay decay{{first_dark, signals.end()}};
  for (double& signal : decay.signals) signal /= lit_signal;
  if (first_lit != signals.begin()) decay.lit_frames = static_cast<int>(first_dark - first_lit);
  return decay;
}

/// The shares that go best with these decays.
LagCalibration with_decays(const Decay& decay, const std::vector<double>& decays) {
  LinearFit fit(static_cast<int>(decays.size()));
  std::array<double, kMostTerms> row{};
  for (std::size_t frame = 0; frame < decay.signals.size(); ++frame) {
    for (std::size_t term = 0; term < decays.size(); ++term) row[term] = decay.left_by(decays[term], frame);
    fit.add(row, decay.signals[frame]);
  }
  LagCalibration found{.measured = decay.signals, .fitted = std::vector<double>(decay.signals.size())};
  for (std::size_t term = 0; const double share : fit.solve()) {
    found.terms.push_back({share, decays[term]});
    for (std::size_t frame = 0; frame < found.fitted.size(); ++frame)
      found.fitted[frame] += share * decay.left_by(decays[term], frame);
    ++term;
  }
  return found;
}

/// In millionths, which suits the search.
std::vector<double> misses(const LagCalibration& found) {
  std::vector<double> result(found.measured.size());
  std::ranges::transform(found.measured, found.fitted, result.begin(),
                         [](double a, double b) { return 1e6 * (a - b); });
  return result;
}

LagCalibration fit_terms(const Decay& decay, int terms) {
  // A term that hardly falls during the series could as well be a drift of the dark level.
  const double slowest = std::min(std::exp(-1.0 / static_cast<double>(decay.signals.size())), limits::kLagDecay.most);
  const auto fit_for = [&](std::vector<double> unknowns) {
    for (double& unknown : unknowns) unknown = slowest / (1 + std::exp(-unknown));
    return with_decays(decay, unknowns);
  };
  std::vector<double> start(terms);
  for (int term = 0; term < terms; ++term) start[term] = 2.0 * term - 0.5;
  return fit_for(fit_nonlinear([&](const std::vector<double>& unknowns) { return misses(fit_for(unknowns)); }, start));
}

}  // namespace

LagCalibration calibrate_lag(const Series& afterglow, const SeriesAverage& darks, const SeriesAverage& flats) {
  constexpr double kLeastShare = 2e-5, kLeastGain = 0.6;
  const Decay decay = decay_in(afterglow, darks, flats);
  LagCalibration best{.measured = decay.signals, .fitted = std::vector<double>(decay.signals.size())};
  for (int terms = 1; terms <= kMostTerms; ++terms) {
    const LagCalibration found = fit_terms(decay, terms);
    const bool is_real = std::ranges::all_of(found.terms, [](const LagTerm& term) { return term.share > kLeastShare; });
    if (is_real && root_mean_square(misses(found)) < kLeastGain * root_mean_square(misses(best))) best = found;
  }
  double share = 0;
  for (const LagTerm& term : best.terms) share += term.share;
  if (share > limits::kLagShare.most) {
    throw InputError(
        "the afterglow gives a lag of {:.0f}%, which no panel has: did the beam go off in the middle of a frame?",
        100 * share);
  }
  return best;
}

}  // namespace conestream
