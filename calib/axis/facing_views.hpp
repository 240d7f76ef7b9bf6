#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "calib/axis/epipolar.hpp"
#include "calib/axis/facing_scan.hpp"

namespace conestream {

/// Compares up to `most_pairs` of a scan's facing views, at one binning. The scan must outlive this.
class FacingViews {
 public:
  /// Throws an InputError if the arc is too short to have any.
  FacingViews(FacingScan& scan, int binning, std::size_t most_pairs);

  const AxisModel& model() const { return scan_.model(); }
  const UprightSize& size() const { return scan_.size(); }
  int binning() const { return binning_; }

  /// One pixel at this binning, and the roll that moves the panel's edge by as much.
  double pixel_mm() const { return binning_ * size().pitch; }
  double pixel_deg() const { return degrees(pixel_mm() / ((size().width + size().height) / 4)); }

  /// The mismatch of each pair, in the order of their angles, under each of some guesses that lie within a pixel or so
  /// of `around`. Reads views when it first needs them.
  std::vector<std::vector<Mismatch>> compare(const AxisGuess& around, const std::vector<AxisGuess>& guesses);

  /// The share of all pairs together, under each of any guesses.
  std::vector<double> mismatches(const std::vector<AxisGuess>& guesses);
  double mismatch(const AxisGuess& guess) { return mismatches({guess}).front(); }

  /// How strongly a mismatch speaks for a guess. Far off centre, views share a narrow strip that can agree by chance.
  double evidence(const AxisGuess& guess, double mismatch) const {
    return (1 - mismatch) * std::sqrt(std::max(1 - 2 * std::abs(guess.offset_mm) / size().width, 0.0));
  }

 private:
  Panel panel(int view, const AxisGuess& guess) const;
  HalfPlanes half_planes(const ViewPair& pair, const AxisGuess& guess) const;
  Mismatch compare(const ViewPair& pair, const HalfPlanes& planes, const AxisGuess& guess) const;

  FacingScan& scan_;
  int binning_;
  std::size_t most_pairs_;
};

}  // namespace conestream
