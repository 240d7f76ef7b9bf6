#include "stages/implants/trace.hpp"

#include <algorithm>

namespace conestream {
namespace {

constexpr double kLargestRadiusMm = 7;
constexpr double kWidestHollowMm = 3.5;
constexpr double kLongestGapMm = 20;  // Longer than a screw's head or a connector.
constexpr std::size_t kMostSections = 1000;

/// The length of metal through a spot along a direction, up to a limit.
double chord_through(const HounsfieldField& field, const BrightSpot& spot, Vec3 direction) {
  constexpr double kReachMm = 14;
  const double step = std::max(field.voxel_along(direction), 0.4), surface = surface_value(spot.value);
  double length = 0;
  for (const double way : {-1, 1}) {
    double inside = 0, before = spot.value;
    while (inside < kReachMm) {
      const double value = field.at(spot.at + way * (inside + step) * direction);
      inside += value < surface ? step * (before - surface) / (before - value) : step;
      if (value < surface) break;
      before = value;
    }
    length += std::min(inside, kReachMm);
  }
  return length;
}

struct Chord {
  Vec3 direction;
  double length = 0;
};

/// Tries directions on a spiral over half the sphere, and then ever closer to the best.
Chord longest_chord(const HounsfieldField& field, const BrightSpot& spot) {
  constexpr int kDirections = 48;
  constexpr double kGoldenAngle = radians(137.508);
  Chord best;
  const auto consider = [&](Vec3 direction) {
    if (const double length = chord_through(field, spot, direction); length > best.length) best = {direction, length};
  };
  for (int n = 0; n < kDirections; ++n) {
    const double z = (n + 0.5) / kDirections, across = std::sqrt(1 - z * z);
    consider({across * std::cos(n * kGoldenAngle), across * std::sin(n * kGoldenAngle), z});
  }
  for (const double tilt : {0.2, 0.1, 0.05}) {
    const Vec3 middle = best.direction;
    const std::array spokes = spokes_round(middle);
    for (int n = 0; n < kSpokes; n += 3) consider(normalized(middle + tilt * spokes[n]));
  }
  return best;
}

/// A spot is seldom in the middle, and says nothing of the width, so the cut is repeated from where it leads.
std::optional<CrossSection> settled_section(const HounsfieldField& field, const BrightSpot& spot, Vec3 axis,
                                            double bridge_mm) {
  CrossSection section{.centre = spot.at, .radius = 3, .level = spot.value};
  for (const double bridge : {bridge_mm, bridge_mm, 0.0, 0.0}) {
    section = cut_across(field, axis, section, bridge);
    if (!(section.radius > 0 && section.radius < kLargestRadiusMm) || section.level < kLeastMetalHu) return {};
  }
  return section.is_round ? std::optional(section) : std::nullopt;
}

/// What the last sections lead one to expect. It follows a taper, but not a step.
CrossSection usual_section(Sections sections) {
  const Sections last = sections.last(std::min<std::size_t>(sections.size(), 12));
  return {.centre = last.back().centre,
          .radius = quantile_of(last, &CrossSection::radius, 0.5),
          .level = quantile_of(last, &CrossSection::level, 0.5)};
}

/// The direction of the last stretch. While that is short, the first guess still counts.
Vec3 heading(Sections sections, Vec3 first_guess) {
  constexpr double kStretchMm = 12;
  Vec3 stretch;
  for (auto earlier = sections.rbegin(); earlier != sections.rend() && norm(stretch) < kStretchMm; ++earlier) {
    stretch = sections.back().centre - earlier->centre;
  }
  return normalized(stretch + std::max(kStretchMm / 2 - norm(stretch), 0.0) * first_guess);
}

/// Adds sections at the trace's end.
void extend(const HounsfieldField& field, Trace& trace, Vec3 first_guess) {
  Vec3 axis = heading(trace, first_guess);
  CrossSection usual = usual_section(trace);
  int dark_sections = 0;
  for (int steps = 1; steps * kTraceStepMm <= kLongestGapMm && dark_sections < 3; ++steps) {
    const double ahead = steps * kTraceStepMm;
    CrossSection expected = usual;
    expected.centre = usual.centre + ahead * axis;
    const bool flickers = is_within_a_slice(field, usual.radius);
    if (flickers) expected.level = std::max(0.6 * usual.level, kLeastMetalHu);
    CrossSection found = cut_across(field, axis, expected);
    const double slack = 0.2 * usual.radius + 0.3 * field.largest_voxel();
    if (found.radius > 0 && norm(found.centre - expected.centre) > slack) {
      found = cut_across(field, axis, {.centre = found.centre, .radius = usual.radius, .level = expected.level});
    }
    const bool is_alike =
        std::abs(found.radius - usual.radius) < slack && found.level < (flickers ? 2.5 : 1.6) * usual.level;
    if (!found.is_round || !is_alike || norm(found.centre - expected.centre) > slack + 0.25 * ahead) {
      dark_sections += found.level == 0 ? 1 : 0;
      continue;
    }
    if (trace.size() == kMostSections) return;  // A ring has no end.
    trace.push_back(found);
    axis = heading(trace, first_guess);
    usual = usual_section(trace);
    dark_sections = 0;
    steps = 0;
  }
}

}  // namespace

std::optional<Foothold> foothold_at(const HounsfieldField& field, const BrightSpot& spot) {
  constexpr double kShortestChordMm = 6;
  const Chord chord = longest_chord(field, spot);
  if (chord.length < kShortestChordMm) return {};
  // From the wall of a hollow screw, the far side is seen only across the hollow.
  for (const double bridge_mm : {kWidestHollowMm, 0.0}) {
    const std::optional<CrossSection> section = settled_section(field, spot, chord.direction, bridge_mm);
    if (section && chord.length > 3 * section->radius) return Foothold{*section, chord.direction};
  }
  return {};
}

Trace follow(const HounsfieldField& field, const Foothold& start) {
  Trace trace{start.section};
  // The foothold's own direction is rough, so the first way is tried again once the other has shown a better one.
  for (const double way : {1, -1, 1}) {
    extend(field, trace, way * start.axis);
    std::ranges::reverse(trace);
  }
  return trace;
}

}  // namespace conestream
