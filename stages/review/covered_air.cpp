#include "stages/review/covered_air.hpp"

#include <algorithm>
#include <vector>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

// Line integrals.
constexpr float kThinnestTable = 0.05F, kThickestTable = 0.7F;

bool only_air_dims(const AirSighting& bright, const AirSighting& dim) {
  // Exposure control also dims the air alone, as the patient grows thinner, but it does so gradually.
  constexpr float kLeastFall = 0.04F, kFallPerDegree = 0.008F;
  const float fall = bright.factor - dim.factor;
  const float fall_of_whole =
      (dim.view->survey->sketch.mean + dim.stated) - (bright.view->survey->sketch.mean + bright.stated);
  return fall > kLeastFall + kFallPerDegree * degrees_between(*bright.view, *dim.view) && fall_of_whole < fall / 2;
}

}  // namespace

std::optional<float> dimmest_open_air(std::span<const AirSighting> sightings) {
  std::vector<float> factors(sightings.size());
  std::ranges::transform(sightings, factors.begin(), &AirSighting::factor);
  const float open_air = quantile(factors, 0.97), limit = open_air - kThinnestTable;
  int crossings = 0, table_edges = 0;
  float dimmest_edge = open_air;
  for (std::size_t index = 1; index < sightings.size(); ++index) {
    const auto [dim, bright] = std::ranges::minmax(sightings[index - 1], sightings[index], {}, &AirSighting::factor);
    if (dim.factor >= limit || bright.factor < limit) continue;
    ++crossings;
    if (!only_air_dims(bright, dim)) continue;
    ++table_edges;
    dimmest_edge = std::min(dimmest_edge, dim.factor);
  }
  if (table_edges == 0 || 2 * table_edges < crossings || dimmest_edge < open_air - kThickestTable) return std::nullopt;
  // Rays cross a table most obliquely just as its edge leaves. If other views are dimmer still, the dose varies too.
  if (quantile(factors, 0.1) < dimmest_edge - kThinnestTable) return std::nullopt;
  return limit;
}

}  // namespace conestream
