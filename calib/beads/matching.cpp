#include "calib/beads/matching.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <utility>

#include "calib/nonlinear_fit.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kTwists = 120;
constexpr double kTiltsDeg[] = {-9, -6, -3, 0, 3, 6, 9};
constexpr std::size_t kVotingViews = 4, kPlacementsTried = 12;

std::size_t nearest(const std::vector<Spot>& spots, Spot to) {
  return std::ranges::min_element(spots, {}, [&](Spot spot) { return (spot - to).length(); }) - spots.begin();
}

Panel in_table_frame(Panel panel, const RigidMotion& placement) {
  panel.pose = placement.undo(panel.pose);
  return panel;
}

/// The motion that best takes each first pose of a pair onto the second.
RigidMotion best_motion(const std::vector<std::pair<Pose, Pose>>& pairs, const RigidMotion& start) {
  const auto motion_of = [](const std::vector<double>& x) {
    return RigidMotion{x[0], {x[1], x[2], 0}, {x[3], x[4], x[5]}};
  };
  const auto residuals = [&](const std::vector<double>& values) {
    std::vector<double> result;
    for (const auto& [from, to] : pairs) {
      const Pose moved = motion_of(values).apply(from);
      for (const Vec3 gap : {moved.source - to.source, moved.center - to.center})
        result.insert(result.end(), {gap.x, gap.y, gap.z});
    }
    return result;
  };
  const auto [twist, tilt, shift] = start;
  return motion_of(fit_nonlinear(residuals, {twist, tilt.x, tilt.y, shift.x, shift.y, shift.z}));
}

}  // namespace

Matcher::Matcher(std::vector<Bead> beads, const Panel& any_view) : beads_(std::move(beads)) {
  for (const Bead& bead : beads_) middle_ = middle_ + bead.center / static_cast<double>(beads_.size());
  std::vector<double> radii, gaps;
  for (const Bead& bead : beads_) {
    radii.push_back(norm(bead.center - middle_));
    std::vector<double> distances;
    for (const Bead& other : beads_) {
      if (&other != &bead) distances.push_back(norm(other.center - bead.center));
    }
    gaps.push_back(std::ranges::min(distances));
  }
  // Enough for what lies between two steps of the search, but too little to reach the next bead.
  const double tolerance_mm = std::min(0.05 * median(radii), 0.4 * median(gaps));
  tolerance_ = std::max(shadows_of({{{}, 2 * tolerance_mm}}, any_view).front().radius.column, 2.0);
}

/// Every shadow votes for the shift to every spot. The right shift gets a vote from each bead.
Matcher::Vote Matcher::best_shift(const Panel& panel, const std::vector<Spot>& spots) const {
  const double reach = std::max(panel.columns, panel.rows) / 4.0;
  const int cells = 2 * static_cast<int>(reach / tolerance_) + 3;
  Image<int> counts(cells, cells);
  std::vector<Spot> shifts;
  Vote best;
  for (const Bead& bead : beads_) {
    const Spot shadow = spot_of(bead.center, panel);
    for (const Spot spot : spots) {
      const Spot shift = spot - shadow;
      if (!(std::abs(shift.column) < reach && std::abs(shift.row) < reach)) continue;
      shifts.push_back(shift);
      const int column = (shift.column + reach) / tolerance_, row = (shift.row + reach) / tolerance_;
      for (int corner = 0; corner < 4; ++corner) {
        const int i = column + corner % 2, j = row + corner / 2;
        if (++counts.at(i, j) > best.count) best = {{i * tolerance_ - reach, j * tolerance_ - reach}, counts.at(i, j)};
      }
    }
  }
  std::vector<double> columns, rows;
  for (const Spot shift : shifts) {
    if ((shift - best.shift).length() < 1.5 * tolerance_) columns.push_back(shift.column), rows.push_back(shift.row);
  }
  return {{median(columns), median(rows)}, best.count};
}

/// The shadows and spots that are each other's nearest.
std::vector<Sighting> Matcher::pair_up(const Panel& panel, const std::vector<Spot>& spots, double tolerance) const {
  std::vector<Spot> shadows;
  shadows.reserve(beads_.size());
  for (const Bead& bead : beads_) shadows.push_back(spot_of(bead.center, panel));
  std::vector<Sighting> sightings;
  for (std::size_t spot = 0; spot < spots.size(); ++spot) {
    const std::size_t bead = nearest(shadows, spots[spot]);
    if ((spots[spot] - shadows[bead]).length() < tolerance && nearest(spots, shadows[bead]) == spot) {
      sightings.push_back({static_cast<int>(bead), beads_[bead].center, {spots[spot], tolerance / 8}});
    }
  }
  return sightings;
}

Match Matcher::match(const SpottedView& view) const {
  const Spot shift = best_shift(view.nominal, view.spots).shift;
  const Vec3 move = -(shift.column * view.nominal.pose.column_step + shift.row * view.nominal.pose.row_step);
  Deviation deviation{{0, 0, 0, move.x, move.y, move.z, 0, 0, 0}};
  const double tight = std::max(tolerance_ / 6, 1.0);
  for (const double tolerance : {1.5 * tolerance_, tolerance_, 2 * tight}) {
    const std::vector<Sighting> sightings = pair_up(deviation.applied_to(view.nominal), view.spots, tolerance);
    if (std::ssize(sightings) < kFewestBeads) return {};
    deviation = fit_pose(view.nominal, sightings, deviation);
  }
  return {deviation, static_cast<int>(pair_up(deviation.applied_to(view.nominal), view.spots, tight).size())};
}

std::vector<RigidMotion> Matcher::likely_placements(const std::vector<SpottedView>& views) const {
  const std::vector<SpottedView> voters = thinned(views, kVotingViews);
  using Candidate = std::pair<int, RigidMotion>;
  std::vector<Candidate> by_twist(kTwists);
  tbb::parallel_for(0, kTwists, [&](int twist) {
    for (const double tilt_x : kTiltsDeg) {
      for (const double tilt_y : kTiltsDeg) {
        RigidMotion placement{std::remainder(360.0 * twist / kTwists, 360), {tilt_x, tilt_y, 0}};
        placement.shift = -placement.turn(middle_);
        int votes = 0;
        for (const SpottedView& view : voters)
          votes += best_shift(in_table_frame(view.nominal, placement), view.spots).count;
        if (votes > by_twist[twist].first) by_twist[twist] = {votes, placement};
      }
    }
  });
  std::vector<Candidate> peaks;
  for (int twist = 0; twist < kTwists; ++twist) {
    const int before = by_twist[(twist + kTwists - 1) % kTwists].first, after = by_twist[(twist + 1) % kTwists].first;
    if (by_twist[twist].first > before && by_twist[twist].first >= after) peaks.push_back(by_twist[twist]);
  }
  std::ranges::sort(peaks, std::greater(), &Candidate::first);
  std::vector<RigidMotion> placements{{.shift = -middle_}};
  for (std::size_t rank = 0; rank < std::min(peaks.size(), kPlacementsTried); ++rank)
    placements.push_back(peaks[rank].second);
  return placements;
}

/// Moves the placement to where the views' own poses put it, and returns how many spots it then explains.
int Matcher::refine(RigidMotion& placement, const std::vector<SpottedView>& views) const {
  constexpr int kRounds = 3;
  for (int round = 1;; ++round) {
    std::vector<Match> matches;
    matches.reserve(views.size());
    for (const SpottedView& view : views)
      matches.push_back(match({in_table_frame(view.nominal, placement), view.spots}));
    const int most = std::ranges::max_element(matches, {}, &Match::beads)->beads;
    std::vector<std::pair<Pose, Pose>> pairs;
    int explained = 0;
    for (std::size_t index = 0; index < views.size(); ++index) {
      explained += matches[index].beads;
      if (matches[index].beads < std::max(kFewestBeads, 2 * most / 3)) continue;
      const Panel& nominal = views[index].nominal;
      pairs.emplace_back(matches[index].deviation.applied_to(in_table_frame(nominal, placement)).pose, nominal.pose);
    }
    if (round == kRounds || pairs.size() < 2) return explained;
    placement = best_motion(pairs, placement);
  }
}

RigidMotion Matcher::locate(const std::vector<SpottedView>& views) const {
  std::vector<RigidMotion> placements = likely_placements(views);
  std::vector<double> scores(placements.size());
  tbb::parallel_for(std::size_t{0}, placements.size(), [&](std::size_t index) {
    RigidMotion& placement = placements[index];
    scores[index] = refine(placement, views);
    // A helix also fits when screwed on by one bead. Only its ends tell, and they may be off the panel.
    scores[index] -= std::abs(std::remainder(placement.twist_deg, 360)) / 30;
  });
  return placements[std::ranges::max_element(scores) - scores.begin()];
}

}  // namespace conestream
