#include "calib/axis/facing_views.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "core/error.hpp"

namespace conestream {

FacingViews::FacingViews(FacingScan& scan, int binning, std::size_t most_pairs)
    : scan_(scan), binning_(binning), most_pairs_(most_pairs) {
  if (!scan.has_pairs())
    throw InputError("no two views face each other: finding the axis needs an arc of over 180 degrees");
}

Panel FacingViews::panel(int view, const AxisGuess& guess) const {
  const Detector& detector = scan_.detector();
  return Panel::binned(model().pose(view, guess),
                       {.columns = detector.columns, .rows = detector.rows, .binning = binning_});
}

HalfPlanes FacingViews::half_planes(const ViewPair& pair, const AxisGuess& guess) const {
  return {panel(pair.first, guess), panel(pair.second, guess)};
}

Mismatch FacingViews::compare(const ViewPair& pair, const HalfPlanes& planes, const AxisGuess& guess) const {
  return planes.compare(scan_.picture(pair.first, binning_), panel(pair.first, guess),
                        scan_.picture(pair.second, binning_), panel(pair.second, guess));
}

std::vector<std::vector<Mismatch>> FacingViews::compare(const AxisGuess& around,
                                                        const std::vector<AxisGuess>& guesses) {
  const std::vector<ViewPair> pairs = scan_.pairs_at(around.offset_mm, most_pairs_);
  scan_.read(pairs);
  std::vector result(guesses.size(), std::vector<Mismatch>(pairs.size()));
  tbb::parallel_for(std::size_t{0}, pairs.size(), [&](std::size_t index) {
    const HalfPlanes planes = half_planes(pairs[index], around);
    for (std::size_t guess = 0; guess < guesses.size(); ++guess)
      result[guess][index] = compare(pairs[index], planes, guesses[guess]);
  });
  return result;
}

std::vector<double> FacingViews::mismatches(const std::vector<AxisGuess>& guesses) {
  std::vector<std::vector<ViewPair>> pairs;
  std::vector<ViewPair> all;
  pairs.reserve(guesses.size());
  for (const AxisGuess& guess : guesses)
    std::ranges::copy(pairs.emplace_back(scan_.pairs_at(guess.offset_mm, most_pairs_)), std::back_inserter(all));
  scan_.read(all);
  std::vector<double> shares(guesses.size());
  tbb::parallel_for(std::size_t{0}, guesses.size(), [&](std::size_t index) {
    std::vector<Mismatch> each(pairs[index].size());
    tbb::parallel_for(std::size_t{0}, each.size(), [&](std::size_t at) {
      const ViewPair& pair = pairs[index][at];
      each[at] = compare(pair, half_planes(pair, guesses[index]), guesses[index]);
    });
    shares[index] = std::accumulate(each.begin(), each.end(), Mismatch{}).share();
  });
  return shares;
}

}  // namespace conestream
