#include "stages/survey/air.hpp"

#include <algorithm>
#include <vector>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kSitesAcross = Lattice::kSide;

Highlight brightest_of(const Sites& sites) {
  constexpr std::size_t kOutliers = 8;
  constexpr float kNearby = 0.15F, kMedianDeviation = 0.6745F;
  std::vector<float> values;
  values.reserve(sites.size());
  for (const Site& site : sites) {
    if (site.is_measured()) values.push_back(site.darkness);
  }
  if (values.size() <= kOutliers) return {};
  std::ranges::partial_sort(values, values.begin() + kOutliers + 1);
  const float top = values[kOutliers];
  // The medians need no more than a share of a large bright area.
  const auto median_below = [&](float limit, const auto& value_of) {
    const auto count = std::ranges::count_if(sites, [&](const Site& site) { return site.darkness < limit; });
    values.clear();
    for (std::size_t index = 0; index < sites.size(); index += count > 150 ? 3 : 1) {
      const Site& site = sites[index];
      if (site.is_measured() && site.darkness < limit && !std::isnan(value_of(site))) values.push_back(value_of(site));
    }
    return median(values);
  };
  const float noise =
      median_below(top + kNearby, [](const Site& site) { return std::abs(site.roughness); }) / kMedianDeviation / 2;
  const float level =
      median_below(top + Highlight{.noise = noise}.tolerance(), [](const Site& site) { return site.darkness; });
  return {.darkness = values.empty() ? top : level, .brightest = top + 2 * noise, .noise = noise};
}

/// The sites at the highlight's level that a straight run joins to the rim, and how those runs end.
struct Plateau {
  std::array<bool, Lattice::kSites> has{};
  int ended_runs = 0, outlines = 0, steep_outlines = 0;
};

Plateau plateau_of(const Sites& sites, const Highlight& highlight) {
  constexpr int kShortestRun = 3;
  constexpr float kSteepOutline = 0.3F;
  const float tolerance = highlight.tolerance();
  Plateau plateau;
  for (int side = 0; side < 4; ++side) {
    for (int line = 0; line < kSitesAcross; ++line) {
      const auto rise = [&](int depth) {
        return sites[Lattice::site_from(side, line, depth)].darkness - highlight.darkness;
      };
      const auto goes_on = [&](int depth) {
        return !sites[Lattice::site_from(side, line, depth)].is_measured() || std::abs(rise(depth)) < tolerance;
      };
      int first = 0;
      while (first < kSitesAcross && std::isnan(rise(first))) ++first;
      int end = first;
      while (end < kSitesAcross && goes_on(end)) ++end;
      if (end - first < kShortestRun) continue;
      // The last site of a run may graze the body.
      for (int depth = first; depth < (end == kSitesAcross ? end : end - 1); ++depth)
        plateau.has[Lattice::site_from(side, line, depth)] = true;
      if (end + 1 >= kSitesAcross) continue;
      ++plateau.ended_runs;
      const float outline = std::max(rise(end), rise(end + 1));
      if (outline > 4 * tolerance) ++plateau.outlines;
      if (outline > kSteepOutline) ++plateau.steep_outlines;
    }
  }
  return plateau;
}

/// Whether the plateau is shown to be level from a pair of opposite sides inwards. Too few sites show nothing.
bool is_level(const Lattice& lattice, const Sites& sites, const Plateau& plateau, int first_side, float noise) {
  constexpr int kFewestLines = 4;
  float sum_products = 0, sum_squares = 0;
  int lines = 0;
  for (int side = first_side; side < first_side + 2; ++side) {
    for (int line = 0; line < kSitesAcross; ++line) {
      Span found{kSitesAcross, -1};
      for (int depth = 0; depth < kSitesAcross / 2; ++depth) {
        const int site = Lattice::site_from(side, line, depth);
        if (plateau.has[site] && sites[site].is_measured()) found = {std::min(found.first, depth), depth};
      }
      if (found.size() < 2) continue;
      const auto index = [&](int depth) { return side % 2 == 0 ? depth : kSitesAcross - 1 - depth; };
      const float length = lattice.distance(side < 2, index(found.first), index(found.last));
      if (length == 0) continue;
      const float rise = sites[Lattice::site_from(side, line, found.last)].darkness -
                         sites[Lattice::site_from(side, line, found.first)].darkness;
      sum_products += length * rise;
      sum_squares += length * length;
      ++lines;
    }
  }
  if (lines < kFewestLines) return false;
  const float slope = std::abs(sum_products) / sum_squares, doubt = 3 * noise / std::sqrt(sum_squares);
  return slope < kSteepestAir + doubt / 2 && slope + doubt < 2 * kSteepestAir;
}

}  // namespace

Highlight find_highlight(const Lattice& lattice, const Sites& sites) {
  Highlight highlight = brightest_of(sites);
  if (!(highlight.darkness < kDarkestAir)) return highlight;
  const Plateau plateau = plateau_of(sites, highlight);
  float share = 0, sum = 0, measured = 0, all = 0;
  for (int index = 0; index < Lattice::kSites; ++index) {
    if (!plateau.has[index] || std::isnan(sites[index].darkness)) continue;
    share += lattice.share_of(index);
    all += 1;
    if (sites[index].is_saturated) continue;
    sum += sites[index].darkness - highlight.darkness;
    measured += 1;
  }
  if (2 * measured <= all || !is_level(lattice, sites, plateau, 0, highlight.noise) ||
      !is_level(lattice, sites, plateau, 2, highlight.noise)) {
    return highlight;
  }
  highlight.darkness += sum / measured;
  highlight.share = share;
  highlight.error = highlight.noise / std::sqrt(measured);
  highlight.is_air = plateau.outlines >= 3 && 3 * plateau.outlines >= plateau.ended_runs;
  highlight.has_steep_outline = 3 * plateau.steep_outlines >= plateau.ended_runs;
  return highlight;
}

}  // namespace conestream
