#include "stages/implants/tube.hpp"

#include <algorithm>

#include "core/support/statistics.hpp"
#include "stages/implants/diameter.hpp"

namespace conestream {
namespace {

constexpr double kTightestBendMm = 22;  // As a radius. Vessels bend tighter, and rods do not.

Vec3 mean_centre(Sections sections) {
  Vec3 sum;
  for (const CrossSection& section : sections) sum = sum + section.centre;
  return sum / static_cast<double>(sections.size());
}

struct Line {
  Vec3 through, direction;

  Vec3 nearest_to(Vec3 point) const { return through + dot(point - through, direction) * direction; }
};

/// By least squares. It points from the first section to the last.
Line line_through(Sections sections) {
  const Vec3 middle = mean_centre(sections), roughly = sections.back().centre - sections.front().centre;
  Vec3 slope;
  for (const CrossSection& each : sections) slope = slope + dot(each.centre - middle, roughly) * (each.centre - middle);
  return {middle, normalized(slope)};
}

/// The mean centres of consecutive sections, which a thread or noise no longer sways.
std::vector<Vec3> knots_of(Sections sections) {
  constexpr std::size_t kSectionsInKnot = 5;
  const std::size_t count = std::max<std::size_t>(sections.size() / kSectionsInKnot, 3);
  std::vector<Vec3> knots;
  for (std::size_t n = 0; n < count; ++n) {
    const std::size_t first = n * sections.size() / count, end = (n + 1) * sections.size() / count;
    knots.push_back(mean_centre(sections.subspan(first, end - first)));
  }
  return knots;
}

/// Whether it bends tightly along much of its length. One kink does not count.
bool is_winding(const HounsfieldField& field, const std::vector<Vec3>& knots) {
  std::vector<double> curvatures;
  for (std::size_t n = 2; n < knots.size(); ++n) {
    const Vec3 in = knots[n - 1] - knots[n - 2], out = knots[n] - knots[n - 1];
    const double length = (norm(in) + norm(out)) / 2;
    // Thick slices make a staircase of a thin, straight wire.
    const double angle = norm(normalized(out) - normalized(in)) - 0.2 * field.largest_voxel() / length;
    curvatures.push_back(angle / length);
  }
  return quantile(curvatures, 0.6) > 1 / kTightestBendMm;
}

/// The share of a ring's points that are in the metal.
double share_in_metal(const HounsfieldField& field, Vec3 centre, Vec3 axis, double radius, double surface) {
  const auto is_metal = [&](Vec3 spoke) { return field.at(centre + radius * spoke) >= surface; };
  return static_cast<double>(std::ranges::count_if(spokes_round(axis), is_metal)) / kSpokes;
}

/// Beyond the volume, and beyond the field that a reconstruction keeps, there is nothing but one value for air.
bool is_beyond_field(const HounsfieldField& field, Vec3 end, Vec3 outward) {
  const double voxel = field.voxel_along(outward), first = field.at(end + 1.75 * voxel * outward);
  for (int step = 2; step < 30; ++step) {
    const double value = field.at(end + step * voxel * outward);
    if (value > kAirHu + 0.5 || (std::abs(value - first) > 0.5 && value != kAirHu)) return false;
  }
  return true;
}

/// Goes straight on from the last round section, with the ring that a hollow shank's wall lies on.
TubeEnd end_beyond(const HounsfieldField& field, const Line& outward, Vec3 last_centre, const Tube& tube,
                   double level) {
  constexpr double kLongestHeadMm = 25, kStepMm = 0.2;
  const double surface = surface_value(level), radius = tube.seen_radius;
  const Vec3 axis = outward.direction;
  TubeEnd end{.last_round = outward.nearest_to(last_centre)};
  const auto goes_on = [&](Vec3 point) {
    return field.at(point) >= surface || share_in_metal(field, point, axis, 0.65 * radius, surface) > 0.5;
  };
  double ahead = 0;
  while (ahead < kLongestHeadMm && goes_on(end.last_round + (ahead + kStepMm) * axis)) ahead += kStepMm;
  end.at = end.last_round + (ahead + kStepMm / 2) * axis;

  const double blur = field.voxel_along(axis);
  for (const double back : {0.5, 1.0, 1.5}) {
    const Vec3 centre = end.at - (back * radius + blur / 2) * axis;
    end.width += cut_across(field, axis, {centre, radius, level}).radius / radius / 3;
  }
  end.is_cut = is_beyond_field(field, end.at, axis);
  end.is_free = !end.is_cut;
  for (const double angle : {20, 45, 70, 95, 120}) {
    const double distance = 1.5 * radius + 1.5 * field.largest_voxel();
    const Vec3 centre = end.at + distance * std::cos(radians(angle)) * axis;
    end.is_free &= share_in_metal(field, centre, axis, distance * std::sin(radians(angle)), surface) == 0;
  }
  return end;
}

}  // namespace

std::vector<Vec3> Tube::path() const {
  std::vector<Vec3> points = bends;
  points.insert(points.begin(), ends[0].at);
  points.push_back(ends[1].at);
  return points;
}

std::vector<Vec3> Tube::points(int count) const {
  std::vector<Vec3> spread(count);
  for (int n = 0; n < count; ++n) spread[n] = nearest_to(ends[0].at + (n + 0.5) / count * (ends[1].at - ends[0].at));
  return spread;
}

Vec3 Tube::nearest_to(Vec3 point) const {
  Vec3 nearest = ends[0].at, from = nearest;
  double least_square = dot(nearest - point, nearest - point);
  for (std::size_t n = 0; n <= bends.size(); ++n) {
    const Vec3 to = n < bends.size() ? bends[n] : ends[1].at, piece = to - from;
    const Vec3 foot = from + std::clamp(dot(point - from, piece) / dot(piece, piece), 0.0, 1.0) * piece;
    if (const double square = dot(foot - point, foot - point); square < least_square) {
      least_square = square;
      nearest = foot;
    }
    from = to;
  }
  return nearest;
}

std::optional<Tube> tube_from(const HounsfieldField& field, const Trace& trace, bool clipped) {
  const Sections sections = trace;
  Tube tube{.seen_radius = quantile_of(sections, &CrossSection::radius, 0.5),
            .round_length = kTraceStepMm * static_cast<double>(sections.size()),
            .level = quantile_of(sections, &CrossSection::level, 0.5)};
  const std::vector<Vec3> knots = knots_of(sections);
  if (tube.level < kLeastMetalHu || is_winding(field, knots)) return {};

  const Line line = line_through(sections);
  const bool is_bent = std::ranges::any_of(
      knots, [&](Vec3 knot) { return norm(knot - line.nearest_to(knot)) > 0.4 + 0.25 * field.largest_voxel(); });
  if (is_bent) tube.bends = knots;
  const std::size_t near_end = std::min<std::size_t>(sections.size(), 12);
  const Sections first = sections.first(near_end), last = sections.last(near_end);
  Line backward = is_bent ? line_through(first) : line;
  backward.direction = -backward.direction;
  // Scatter dims one end more than the other, so each has a level of its own.
  tube.ends = {end_beyond(field, backward, first.front().centre, tube, quantile_of(first, &CrossSection::level, 0.5)),
               end_beyond(field, is_bent ? line_through(last) : line, last.back().centre, tube,
                          quantile_of(last, &CrossSection::level, 0.5))};
  tube.diameter = true_diameter(field, sections, clipped);
  return tube.diameter > 0 ? std::optional(tube) : std::nullopt;
}

}  // namespace conestream
