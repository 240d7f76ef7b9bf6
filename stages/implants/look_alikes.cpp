#include "stages/implants/look_alikes.hpp"

#include <algorithm>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

/// In mm.
double longest_stretch_without_gap(const Trace& trace) {
  int longest = 1, current = 1;
  for (std::size_t n = 1; n < trace.size(); ++n) {
    const double step = norm(trace[n].centre - trace[n - 1].centre);
    current = step < 2.5 * kTraceStepMm ? current + 1 : 1;
    longest = std::max(longest, current);
  }
  return longest * kTraceStepMm;
}

}  // namespace

bool is_long_and_even(const HounsfieldField& field, const Trace& trace) {
  constexpr double kShortestMm = 8, kMostInWidth = 1.3, kMostInValue = 1.8;
  const Sections sections = trace;
  const auto spread = [&](double CrossSection::* member) {
    return quantile_of(sections, member, 0.8) / quantile_of(sections, member, 0.25);
  };
  const double radius = quantile_of(sections, &CrossSection::radius, 0.5);
  const bool is_long = kTraceStepMm * static_cast<double>(sections.size()) >= std::max(kShortestMm, 3.5 * radius) &&
                       longest_stretch_without_gap(trace) >= std::max(kShortestMm, 2 * radius) - 1;
  const bool is_even = spread(&CrossSection::radius) < kMostInWidth && spread(&CrossSection::level) < kMostInValue;
  return is_long && (is_even || is_within_a_slice(field, radius));
}

bool is_part_of_plate(const HounsfieldField& field, const Tube& tube) {
  constexpr int kPlaces = 40;
  constexpr int kWidestHoleMm = 9;
  const auto surface = static_cast<float>(surface_value(tube.level));
  const auto beyond_tube = static_cast<float>(1.4 * tube.seen_radius - field.smallest_voxel() / 2);
  const std::array spokes = spokes_round(tube.direction());
  int flat = 0, accompanied = 0;
  for (const Vec3& point : tube.points(kPlaces)) {
    const FourPlaces centre = field.place_of(point);
    std::array<bool, kSpokes> touches{};
    bool is_flat = false, has_company = false;
    for (int first = 0; first < kSpokes; first += 4) {
      const FourPlaces outward = field.steps_of(four_from(spokes, first));
      const Float4 outside = beyond_tube + field.voxels_along(four_from(spokes, first));
      const auto is_metal = [&](int mm) {
        return field.at(centre.moved(outside + four_times(mm), outward)) >= surface;
      };
      const Int4 is_near = is_metal(0);
      for (int n = 0; n < 4; ++n) touches[first + n] = is_near[n] != 0;
      has_company |= any_of(is_near);
      for (int mm = 1; mm < kWidestHoleMm && !has_company; ++mm) has_company = any_of(is_metal(mm));
    }
    for (int n = 0; n < kSpokes; ++n) {
      is_flat |= touches[n] && !touches[(n + kSpokes / 4) % kSpokes] && !touches[(n + 3 * kSpokes / 4) % kSpokes];
    }
    flat += is_flat ? 1 : 0;
    accompanied += has_company ? 1 : 0;
  }
  // A rod is flat only where a screw meets it, and two rods side by side have company but are not joined.
  return flat > 0.5 * kPlaces || (flat > 0.3 * kPlaces && accompanied > 0.75 * kPlaces);
}

bool is_filled_root(const HounsfieldField& field, const Tube& tube) {
  constexpr double kThinnestRootMm = 3.2, kBrightestDentineHu = 2100;
  const double radius = std::max(tube.seen_radius, tube.diameter / 2);
  std::vector<double> wall;
  for (const Vec3& centre : tube.points(10)) {
    for (const Vec3& spoke : spokes_round(tube.direction())) {
      wall.push_back(field.at(centre + 0.65 * radius * spoke));
    }
  }
  return 2 * radius > kThinnestRootMm && median(wall) < kBrightestDentineHu;
}

}  // namespace conestream
