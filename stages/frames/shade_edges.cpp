#include "stages/frames/shade_edges.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace conestream {
namespace {

constexpr int kRaysPerSide = 16, kRays = 4 * kRaysPerSide, kFirstLookStride = 4, kStops = 12;

// Scatter lights the shade behind a patient, so the step can be small there. In air it is always large.
constexpr float kLeastStep = 0.6F, kLeastShade = 2.3F;

// Half of the widest penumbra, as a share of the field's size and in pixels.
constexpr float kReachShare = 0.015F, kLeastReach = 2;

/// Darkness by the distance from a ray's start.
class Profile {
 public:
  Profile(const Darkness& darkness, PanelPoint start, PanelPoint end)
      : darkness_(darkness),
        start_(start),
        length_(std::hypot(end.x - start.x, end.y - start.y)),
        step_{(end.x - start.x) / length_, (end.y - start.y) / length_} {}

  float length() const { return length_; }
  PanelPoint point(float distance) const { return {start_.x + distance * step_.x, start_.y + distance * step_.y}; }
  float at(float distance) const { return darkness_(point(std::clamp(distance, 0.0F, length_))); }

  /// Where the darkness falls below `level`, between a darker place and a brighter one.
  float crossing(float level, float dark, float bright) const {
    constexpr float kPrecision = 0.5F;
    while (bright - dark > kPrecision) {
      const float middle = (dark + bright) / 2;
      (at(middle) < level ? bright : dark) = middle;
    }
    return (dark + bright) / 2;
  }

 private:
  const Darkness& darkness_;
  PanelPoint start_;
  float length_;
  PanelPoint step_;
};

/// A blade's shade ends in one short step, with a level stretch on either side. A body's outline is rounded.
/// `shade` are the values from the rim up to the step, and `brightest` is the least on the whole ray.
bool measure_edge(const Profile& profile, float foot, float reach, std::span<const float> shade, float brightest,
                  ShadeRay& ray) {
  const float from = std::max(foot - reach, 0.0F), to = foot + 2 * reach;
  const float outer = profile.at(from), inner = profile.at(to), step = outer - inner;
  if (!(step >= kLeastStep) || outer < kLeastShade + std::min(brightest, 0.0F)) return false;
  if (inner - profile.at(to + 2 * reach) > 0.25F * step) return false;
  if (shade.size() > 1 && std::min(shade[0], shade[1]) - outer > std::max(0.6F * step, 1.5F)) return false;
  const auto passing = [&](float share) {
    return profile.crossing(inner - std::log(std::lerp(std::exp(-step), 1.0F, share)), from, to);
  };
  const float quarter = passing(0.25F), three_quarters = passing(0.75F);
  // A bone just inside the edge can move the second of these by pixels, but hardly the first.
  ray.edge = profile.point(quarter);
  // Averaging four pixels widens even a sharp edge by one.
  const float width = three_quarters - quarter;
  ray.penumbra = width / 2 + 1.5F * std::max(width - 1, 0.0F);
  return true;
}

/// A wide blade lets through the body's shadow, so its shade can be brighter at the rim than the body is in the open.
/// Its step is then a deep one, and unlike a steel rod's it does not end a little further out.
bool is_wide_blades_step(const Profile& profile, float foot, float reach) {
  constexpr float kDeepStep = 1.2F;
  const float inner = profile.at(foot + 2 * reach);
  return std::ranges::all_of(std::array{1.0F, 3.0F},
                             [&](float reaches) { return profile.at(foot - reaches * reach) - inner > kDeepStep; });
}

ShadeRay trace(const Darkness& darkness, PanelPoint start, PanelPoint middle, float reach) {
  const Profile profile(darkness, start, middle);
  std::array<float, kStops> distances{}, values{};
  for (int stop = 0; stop < kStops; ++stop) {
    const float part = static_cast<float>(stop) / (kStops - 1);  // Most blades shade only a narrow rim.
    distances[stop] = profile.length() * part * (0.3F + 0.65F * part);
    values[stop] = profile.at(distances[stop]);
  }
  ShadeRay ray{start};
  const float brightest = std::ranges::min(values);
  float least_shade = INFINITY;
  for (int stop = 0; stop + 1 < kStops && !ray.has_edge; ++stop) {
    const float here = values[stop], next = values[stop + 1];
    const float beyond = std::min(next, values[std::min(stop + 2, kStops - 1)]);
    least_shade = std::min(least_shade, here);
    const bool is_dark_from_rim = least_shade - beyond >= kLeastStep / 2;
    if (!(here - next > kLeastStep / 2) || (!is_dark_from_rim && least_shade < kLeastShade)) continue;
    const float foot = profile.crossing((here + next) / 2, distances[stop], distances[stop + 1]);
    if (!is_dark_from_rim && !is_wide_blades_step(profile, foot, reach)) continue;
    ray.has_edge = measure_edge(profile, foot, reach, std::span(values).first(stop + 1), brightest, ray);
  }
  return ray;
}

/// Spread evenly over the sides of the box, from its upper left corner on. Half a pixel out, only the outermost pixels
/// are seen.
PanelPoint on_rim(const Rectangle& box, int ray) {
  const float part = static_cast<float>(ray % kRaysPerSide) / kRaysPerSide;
  const std::array<PanelPoint, 4> on_side{{{part, 0}, {1, part}, {1 - part, 1}, {0, 1 - part}}};
  const auto [x, y] = on_side[ray / kRaysPerSide];
  return {static_cast<float>(box.column) - 0.5F + x * static_cast<float>(box.width),
          static_cast<float>(box.row) - 0.5F + y * static_cast<float>(box.height)};
}

/// Moves a point towards the middle until it is in the open.
PanelPoint inside(const OpenField& field, PanelPoint point, PanelPoint middle) {
  float part = 0;
  for (const PixelFunction& edge : std::span(field.edges, field.edge_count)) {
    const float here = edge(point.x, point.y);
    if (here < 0) part = std::max(part, here / (here - edge(middle.x, middle.y)));
  }
  return {std::lerp(point.x, middle.x, part), std::lerp(point.y, middle.y, part)};
}

}  // namespace

std::vector<ShadeRay> trace_shade_edges(const Darkness& darkness, const FieldOutline& field) {
  constexpr int kFewestPixels = 24;
  const Rectangle box = field.bounds();
  if (std::min(box.width, box.height) < kFewestPixels) return {};
  const PanelPoint middle{static_cast<float>(2 * box.column + box.width - 1) / 2,
                          static_cast<float>(2 * box.row + box.height - 1) / 2};
  const float reach = std::max(kReachShare * static_cast<float>(std::max(box.width, box.height)), kLeastReach);
  const OpenField open = field.open_field();
  std::vector<ShadeRay> rays(kRays);
  const auto follow = [&](int ray) {
    rays[ray] = trace(darkness, inside(open, on_rim(box, ray), middle), middle, reach);
  };
  for (int ray = 0; ray < kRays; ray += kFirstLookStride) follow(ray);
  if (std::ranges::count(rays, true, &ShadeRay::has_edge) < 2) return {};
  for (int ray = 0; ray < kRays; ++ray) {
    if (ray % kFirstLookStride != 0) follow(ray);
  }
  return rays;
}

}  // namespace conestream
