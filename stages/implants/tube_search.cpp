#include "stages/implants/tube_search.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "core/support/statistics.hpp"
#include "stages/implants/diameter.hpp"
#include "stages/implants/look_alikes.hpp"

namespace conestream {
namespace {

/// These bound the time for a volume that is bright all over. A long construct has a tenth as many.
constexpr std::size_t kMostSpots = 30'000, kMostTraces = 3000;

bool is_clipped(const std::vector<BrightSpot>& spots) {
  const double highest = std::ranges::max(spots, {}, &BrightSpot::value).value;
  return highest > kLeastCeilingHu && highest < kMostCeilingHu &&
         std::ranges::count(spots, highest, &BrightSpot::value) > 2;
}

std::vector<Foothold> footholds_at(const HounsfieldField& field, const std::vector<BrightSpot>& spots) {
  std::vector<std::optional<Foothold>> tried(spots.size());
  tbb::parallel_for(std::size_t{0}, spots.size(), [&](std::size_t n) { tried[n] = foothold_at(field, spots[n]); });
  std::vector<Foothold> footholds;
  for (const std::optional<Foothold>& each : tried) {
    if (each) footholds.push_back(*each);
  }
  return footholds;
}

bool are_equally_wide(const CrossSection& one, const CrossSection& other) {
  return std::abs(one.radius / other.radius - 1) < 0.2;
}

/// Whether a trace from one foothold is likely to reach the other: they are alike, and lie on nearly one line.
bool seem_to_share_a_tube(const Foothold& one, const Foothold& other) {
  constexpr double kSpread = 0.2, kLeastCosine = 0.9;  // A foothold's axis is rough, and a rod may be bent.
  const Vec3 apart = other.section.centre - one.section.centre;
  const double along = dot(apart, one.axis);
  return are_equally_wide(one.section, other.section) && std::abs(dot(one.axis, other.axis)) > kLeastCosine &&
         norm(apart - along * one.axis) < one.section.radius + kSpread * std::abs(along);
}

/// Takes out some that are likely to be on different tubes. A batch takes as long as its longest trace, so the first
/// should start on every implant, and on each only once.
std::vector<Foothold> take_batch(std::vector<Foothold>& waiting) {
  constexpr std::size_t kBatch = 64;
  std::vector<Foothold> batch, rest;
  for (const Foothold& next : waiting) {
    const auto leads_to_next = [&](const Foothold& taken) { return seem_to_share_a_tube(taken, next); };
    (batch.size() < kBatch && std::ranges::none_of(batch, leads_to_next) ? batch : rest).push_back(next);
  }
  waiting = std::move(rest);
  return batch;
}

/// Whether a trace has met this very section, so that starting from it would give nothing new.
bool has_passed(const Trace& trace, const Foothold& foothold) {
  const CrossSection& start = foothold.section;
  return std::ranges::any_of(trace, [&](const CrossSection& passed) {
    const Vec3 apart = passed.centre - start.centre;
    return dot(apart, apart) < kTraceStepMm * kTraceStepMm && are_equally_wide(passed, start);
  });
}

std::optional<Tube> likely_tube(const HounsfieldField& field, const Trace& trace, bool clipped) {
  if (!is_long_and_even(field, trace)) return {};
  std::optional<Tube> tube = tube_from(field, trace, clipped);
  if (tube && (is_part_of_plate(field, *tube) || is_filled_root(field, *tube))) return {};
  return tube;
}

bool lies_mostly_in(const Tube& tube, const Tube& other) {
  constexpr int kSamples = 9;
  const auto is_inside = [&](Vec3 point) {
    return other.distance_to(point) < std::max(tube.seen_radius, other.seen_radius);
  };
  return std::ranges::count_if(tube.points(kSamples), is_inside) > kSamples / 2;
}

/// Of tubes in the same place, the one that is round for longest stays.
std::vector<Tube> without_repeats(std::vector<Tube> tubes) {
  std::ranges::stable_sort(tubes, std::greater(), &Tube::round_length);
  std::vector<Tube> kept;
  for (const Tube& tube : tubes) {
    if (std::ranges::none_of(kept, [&](const Tube& other) { return lies_mostly_in(tube, other); }))
      kept.push_back(tube);
  }
  return kept;
}

template <class Item, class Test>
void erase_on_all_cores(std::vector<Item>& items, const Test& is_unwanted) {
  std::vector<char> verdicts(items.size());
  tbb::parallel_for(std::size_t{0}, items.size(), [&](std::size_t n) { verdicts[n] = is_unwanted(items[n]); });
  std::vector<Item> kept;
  for (std::size_t n = 0; n < items.size(); ++n) {
    if (verdicts[n] == 0) kept.push_back(items[n]);
  }
  items = std::move(kept);
}

/// The batches do not depend on the number of threads, so neither does the result.
void add_tubes_from(const HounsfieldField& field, const std::vector<BrightSpot>& spots, bool clipped,
                    std::vector<Tube>& tubes) {
  std::vector<Foothold> waiting = footholds_at(field, spots);
  for (std::size_t traced = 0; !waiting.empty() && traced < kMostTraces;) {
    const std::vector<Foothold> batch = take_batch(waiting);
    std::vector<Trace> traces(batch.size());
    std::vector<std::optional<Tube>> found(batch.size());
    tbb::parallel_for(std::size_t{0}, batch.size(), [&](std::size_t n) {
      traces[n] = follow(field, batch[n]);
      found[n] = likely_tube(field, traces[n], clipped);
    });
    for (const std::optional<Tube>& tube : found) {
      if (tube) tubes.push_back(*tube);
    }
    erase_on_all_cores(waiting, [&](const Foothold& foothold) {
      return std::ranges::any_of(traces, [&](const Trace& trace) { return has_passed(trace, foothold); });
    });
    traced += batch.size();
  }
}

/// Whether a spot lies in the tube, or in a head on it.
bool accounts_for(const Tube& tube, const BrightSpot& spot) {
  const Vec3 middle = (tube.ends[0].at + tube.ends[1].at) / 2;
  const double reach = norm(tube.ends[0].at - middle) + 2 * tube.seen_radius;
  return norm(spot.at - middle) < reach && tube.distance_to(spot.at) < 2 * tube.seen_radius;
}

}  // namespace

std::vector<Tube> find_tubes(const HounsfieldField& field) {
  std::vector<BrightSpot> spots = thinned(field.bright_spots(), kMostSpots);
  if (spots.empty()) return {};
  const bool clipped = is_clipped(spots);
  std::vector<Tube> tubes;
  // A few of the spots find nearly every tube, and those tubes and their heads then account for most of the others.
  add_tubes_from(field, thinned(spots, spots.size() / 10), clipped, tubes);
  erase_on_all_cores(spots, [&](const BrightSpot& spot) {
    return std::ranges::any_of(tubes, [&](const Tube& tube) { return accounts_for(tube, spot); });
  });
  add_tubes_from(field, spots, clipped, tubes);
  return without_repeats(std::move(tubes));
}

}  // namespace conestream
