#include "stages/implants/trace.hpp"

#include <algorithm>

namespace conestream {
namespace {

constexpr double kLargestRadiusMm = 7;
constexpr double kWidestHollowMm = 3.5;
constexpr double kLongestGapMm = 20;  // Longer than a screw's head or a connector.
constexpr std::size_t kMostSections = 1000;

/// The length of metal through a spot along each of two directions, up to a limit.
std::array<double, 2> chords_through(const HounsfieldField& field, const BrightSpot& spot, Vec3 one, Vec3 other) {
  constexpr float kReachMm = 14, kLeastStepMm = 0.4F;
  const std::array ways{one, -one, other, -other};
  const Float4 voxel = field.voxels_along(ways), step = voxel > kLeastStepMm ? voxel : kLeastStepMm;
  const FourPlaces start = field.place_of(spot.at), outward = field.steps_of(ways);
  const auto surface = static_cast<float>(surface_value(spot.value));
  Float4 inside{}, before = four_times(spot.value), distance = step;
  for (Int4 goes_on = inside < kReachMm; any_of(goes_on); distance += step) {
    const Float4 value = field.at(start.moved(distance, outward));
    const Float4 further = value < surface ? step * (before - surface) / (before - value) : step;
    inside += goes_on ? further : 0;
    goes_on &= (value >= surface) & (inside < kReachMm);
    before = value;
  }
  inside = inside < kReachMm ? inside : kReachMm;
  return {inside[0] + inside[1], inside[2] + inside[3]};
}

struct Chord {
  Vec3 direction;
  double length = 0;
};

/// A spiral that covers half the sphere evenly.
std::vector<Vec3> spread_directions() {
  constexpr int kDirections = 48;
  constexpr double kGoldenAngle = radians(137.508);
  std::vector<Vec3> directions(kDirections);
  for (int n = 0; n < kDirections; ++n) {
    const double z = (n + 0.5) / kDirections, across = std::sqrt(1 - z * z);
    directions[n] = {across * std::cos(n * kGoldenAngle), across * std::sin(n * kGoldenAngle), z};
  }
  return directions;
}

/// Tries directions all round, and then ever closer to the best.
Chord longest_chord(const HounsfieldField& field, const BrightSpot& spot) {
  static const std::vector<Vec3> directions = spread_directions();
  Chord best;
  const auto consider = [&](Vec3 one, Vec3 other) {
    const std::array lengths = chords_through(field, spot, one, other);
    if (lengths[0] > best.length) best = {one, lengths[0]};
    if (lengths[1] > best.length) best = {other, lengths[1]};
  };
  for (std::size_t n = 0; n < directions.size(); n += 2) consider(directions[n], directions[n + 1]);
  for (const double tilt : {0.2, 0.1, 0.05}) {
    const Vec3 middle = best.direction;
    const std::array spokes = spokes_round(middle);
    const auto tilted = [&](int spoke) { return normalized(middle + tilt * spokes[spoke]); };
    for (int n = 0; n + 3 < kSpokes; n += 6) consider(tilted(n), tilted(n + 3));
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
