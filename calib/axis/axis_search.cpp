#include "calib/axis/axis_search.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>
#include <utility>

#include "calib/axis/bowl.hpp"

namespace conestream {
namespace {

constexpr std::size_t kSearchPairs = 24, kMiddlePairs = 48, kFinestPairs = 112, kValleys = 3;
constexpr double kLargestOffset = 0.45;  // Of the panel's width.
constexpr double kLargestOffsetError = 0.25, kLargestRollErrorDeg = 0.15;

/// Tries every offset and roll on thumbnails, and returns the few best valleys.
std::vector<AxisGuess> search(FacingViews& views, double largest_roll_deg, bool reversed) {
  const int offsets = static_cast<int>(kLargestOffset * views.size().width / views.pixel_mm());
  const int rolls = 2 * static_cast<int>(std::lround(largest_roll_deg / views.pixel_deg() / 2));
  std::vector<AxisGuess> guesses;
  for (int offset = -offsets; offset <= offsets; ++offset) {
    for (int roll = -rolls; roll <= rolls; roll += 2) {
      guesses.push_back(
          {offset * views.pixel_mm(), views.model().stated().roll_deg + roll * views.pixel_deg(), reversed});
    }
  }
  using Trial = std::pair<double, AxisGuess>;
  std::vector<Trial> trials(guesses.size());
  std::ranges::transform(
      guesses, views.mismatches(guesses), trials.begin(),
      [&](const AxisGuess& guess, double mismatch) { return Trial{views.evidence(guess, mismatch), guess}; });
  std::ranges::sort(trials, std::greater(), &Trial::first);
  std::vector<AxisGuess> valleys;
  for (const Trial& trial : trials) {
    const auto is_near = [&](const AxisGuess& valley) {
      return std::abs(valley.offset_mm - trial.second.offset_mm) < 1.5 * views.pixel_mm();
    };
    if (valleys.size() < kValleys && std::ranges::none_of(valleys, is_near)) valleys.push_back(trial.second);
  }
  return valleys;
}

/// Follows the best valley of one direction of rotation through finer and finer views.
class Track {
 public:
  explicit Track(std::vector<AxisGuess> starts) : starts_(std::move(starts)) {}

  const AxisEstimate& best() const { return best_; }

  void refine(FacingViews& views) {
    constexpr double kHopelessEvidence = 0.33, kRivalEvidence = 0.8, kRivalMismatch = 1.5;
    if (has_ended_) return;
    std::vector<AxisEstimate> ends;
    ends.reserve(starts_.size());
    double best_evidence = 0;
    for (const AxisGuess& start : starts_) {
      ends.push_back(descend(views, start, kHopelessEvidence * best_evidence));
      best_evidence = std::max(best_evidence, ends.back().evidence);
    }
    AxisEstimate found = *std::ranges::max_element(ends, {}, &AxisEstimate::evidence);
    has_ended_ = best_.binning != 0 && is_misled(found, views.pixel_mm());
    if (has_ended_) return;
    found.has_rival = best_.has_rival || std::ranges::any_of(ends, [&](const AxisEstimate& end) {
                        return std::abs(end.guess.offset_mm - found.guess.offset_mm) > 2 * views.pixel_mm() &&
                               end.evidence > kRivalEvidence * found.evidence &&
                               end.mismatch < kRivalMismatch * found.mismatch;
                      });
    best_ = found;
    starts_ = {found.guess};
  }

 private:
  /// Whether the finest detail of these views is not the object's. Noise only hides the valley. The panel's own pattern
  /// is the same in every pair, so it digs a false one wherever it happens to match its mirror image.
  bool is_misled(const AxisEstimate& finer, double pixel_mm) const {
    constexpr double kPoorMismatch = 0.3;
    const bool is_much_worse = finer.mismatch > std::max(2 * best_.mismatch, kPoorMismatch);
    const bool has_moved = std::abs(finer.guess.offset_mm - best_.guess.offset_mm) > pixel_mm / 2;
    return finer.mismatch > kWorstMismatch || (is_much_worse && has_moved);
  }

  std::vector<AxisGuess> starts_;
  AxisEstimate best_;
  bool has_ended_ = false;
};

void judge(AxisFinding& found, double pitch_mm) {
  const AxisEstimate& estimate = found.estimate;
  // Views that cannot show the direction are all alike, so their errors neither average out nor show as scatter.
  const double least_leverage = found.direction == Direction::unknown ? 0.05 : 0.005;
  found.fixes_offset = estimate.mismatch <= kWorstMismatch && !estimate.has_rival &&
                       estimate.error.offset_mm <= kLargestOffsetError * pitch_mm;
  found.fixes_roll = estimate.roll_leverage > least_leverage && estimate.error.roll_deg <= kLargestRollErrorDeg;
}

}  // namespace

AxisEstimate descend(FacingViews& views, const AxisGuess& start, double least_evidence) {
  constexpr int kMostSteps = 8;
  Bowl bowl(views, start);
  for (int step = 1; step < kMostSteps && !bowl.is_settled(); ++step) {
    if (views.evidence(bowl.bottom(), bowl.least_mismatch()) < least_evidence) break;
    bowl = Bowl(views, bowl.bottom());
  }
  const double mismatch = views.mismatch(bowl.bottom());
  return {views.binning(),      bowl.bottom(), bowl.standard_error(),
          bowl.roll_leverage(), mismatch,      views.evidence(bowl.bottom(), mismatch)};
}

AxisFinding find_axis(FacingScan& scan, double largest_roll_deg) {
  const std::vector<int>& binnings = scan.binnings();
  FacingViews thumbnails(scan, binnings.front(), kSearchPairs);
  Track stated(search(thumbnails, largest_roll_deg, false)), reversed(search(thumbnails, largest_roll_deg, true));
  Contest clearest;
  // The descent starts one step finer than the search, unless the panel is so small that it has only one.
  for (const int binning : std::span(binnings).subspan(binnings.size() > 1 ? 1 : 0)) {
    FacingViews views(scan, binning, binning == binnings.back() ? kFinestPairs : kMiddlePairs);
    if (clearest.ratio > 1 / kDecisiveRatio) stated.refine(views);
    if (clearest.ratio < kDecisiveRatio) reversed.refine(views);
    if (clearest.margin() >= kDecisiveRatio) continue;
    const Contest here = compare_guesses(views, stated.best().guess, reversed.best().guess);
    if (std::tuple(here.is_telling, here.margin()) > std::tuple(clearest.is_telling, clearest.margin()))
      clearest = here;
  }

  AxisFinding found{.direction_ratio = clearest.ratio, .estimate = stated.best()};
  const AxisEstimate& better = clearest.ratio > 1 ? stated.best() : reversed.best();
  if (clearest.is_telling && better.mismatch <= kWorstMismatch) {
    found.direction = better.guess.reversed ? Direction::reversed : Direction::as_stated;
    found.estimate = better;
  }
  judge(found, thumbnails.size().pitch);
  return found;
}

}  // namespace conestream
