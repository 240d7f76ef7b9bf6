#include "transport/api/measure.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "transport/api/documents.hpp"

namespace conestream {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 3> kKindNames{"distance", "angle", "circle"};
constexpr double kFarthestMm = 1e4, kShortestMm = 1e-4;

Vec3 parse_vector(const Json& json, std::string_view key) {
  const auto is_number = [](const Json& part) { return part.is_number(); };
  if (!json.is_array() || json.size() != 3 || !std::all_of(json.begin(), json.end(), is_number)) {
    throw InputError("'{}' needs three numbers for x, y and z", key);
  }
  const Vec3 vector{json[0], json[1], json[2]};
  if (!(norm(vector) <= kFarthestMm)) throw InputError("'{}' must be within {} mm of the origin", key, kFarthestMm);
  return vector;
}

void check_circle(const Measure& circle) {
  constexpr double kMostTilt = 0.02;
  if (!circle.normal) throw InputError("a circle needs a 'normal'");
  if (std::abs(dot(*circle.normal, normalized(circle.points_mm[1] - circle.points_mm[0]))) > kMostTilt) {
    throw InputError("a circle's 'normal' must be at a right angle to the line between its points");
  }
}

/// Interpolation would smooth the noise, so the circle is sampled finely with the voxels' own values.
void add_circle_statistics(const Measure& circle, const Volume& volume, Renderer& renderer, Json& figures) {
  constexpr int kSide = 512;
  const Vec3 radius = circle.points_mm[1] - circle.points_mm[0];
  const Vec3 down = normalized(cross(*circle.normal, radius));
  const Image<float> values = renderer.slice({volume}, {.center = circle.points_mm[0],
                                                        .right = cross(down, *circle.normal),
                                                        .down = down,
                                                        .pixel_mm = std::max(2 * norm(radius) / kSide, 1e-6),
                                                        .columns = kSide,
                                                        .rows = kSide,
                                                        .interpolation = Interpolation::nearest});
  double count = 0, sum = 0, squares = 0;
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      const double value = values.at(column, row), x = 2 * column + 1 - kSide, y = 2 * row + 1 - kSide;
      if (x * x + y * y > kSide * kSide || std::isnan(value)) continue;
      count += 1;
      sum += value;
      squares += value * value;
    }
  }
  const double mean = sum / count;
  figures["mean"] = count > 0 ? Json(mean) : Json();
  figures["deviation"] = count > 0 ? Json(std::sqrt(std::max(squares / count - mean * mean, 0.0))) : Json();
}

}  // namespace

Measure parse_measure(const Json& json) {
  if (!json.is_object()) throw InputError("a measure must be a JSON object");
  for (const auto& [key, value] : json.items()) {
    if (key != "kind" && key != "points_mm" && key != "normal")
      throw InputError("the key {} is unknown", in_quotes(key));
  }
  const Json kind = json.value("kind", Json()), points = json.value("points_mm", Json());
  const auto* const name = std::ranges::find(kKindNames, kind.is_string() ? kind.get<std::string>() : "");
  if (name == kKindNames.end()) throw InputError("'kind' must be distance, angle or circle");
  Measure measure{static_cast<Measure::Kind>(name - kKindNames.begin())};

  const std::size_t count = measure.kind == Measure::Kind::angle ? 3 : 2;
  if (!points.is_array() || points.size() != count) {
    throw InputError("'points_mm' must be a list of {} points for the kind '{}'", count, *name);
  }
  for (const Json& point : points) measure.points_mm.push_back(parse_vector(point, "points_mm"));
  for (std::size_t at = 1; at < count; ++at) {
    if (norm(measure.points_mm[at] - measure.points_mm[at - 1]) < kShortestMm) {
      throw InputError("'points_mm' has the same point twice in a row");
    }
  }

  if (const Json normal = json.value("normal", Json()); !normal.is_null()) {
    const Vec3 direction = parse_vector(normal, "normal");
    if (norm(direction) < kShortestMm) throw InputError("'normal' must have a direction");
    measure.normal = normalized(direction);
  }
  if (measure.kind == Measure::Kind::circle) check_circle(measure);
  return measure;
}

Json json_of(const Measure& measure) {
  Json json{{"kind", kKindNames[static_cast<int>(measure.kind)]}};
  for (const Vec3 point : measure.points_mm) json["points_mm"].push_back(json_of(point));
  json["normal"] = measure.normal ? json_of(*measure.normal) : Json();
  return json;
}

Json figures_of(const Measure& measure, const Volume& volume, Renderer& renderer) {
  const Vec3 first_leg = measure.points_mm[0] - measure.points_mm[1];
  if (measure.kind == Measure::Kind::distance) return {{"length_mm", norm(first_leg)}};
  if (measure.kind == Measure::Kind::angle) {
    const Vec3 second_leg = measure.points_mm[2] - measure.points_mm[1];
    return {{"angle_deg", degrees(std::atan2(norm(cross(first_leg, second_leg)), dot(first_leg, second_leg)))}};
  }
  Json figures{{"diameter_mm", 2 * norm(first_leg)}};
  add_circle_statistics(measure, volume, renderer, figures);
  return figures;
}

}  // namespace conestream
