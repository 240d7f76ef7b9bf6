#include "transport/api/grow_request.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/support/text.hpp"

namespace conestream {
namespace {

double number_of(const nlohmann::json& value, std::string_view key) {
  if (!value.is_number()) throw InputError("'{}' must hold numbers", key);
  return value.get<double>();
}

int whole_number_of(const nlohmann::json& value, std::string_view key) {
  const double number = number_of(value, key);
  if (number != std::floor(number) || std::abs(number) > INT_MAX) throw InputError("'{}' must hold whole numbers", key);
  return static_cast<int>(number);
}

/// Reads a list like [[1, 2, 3], [4, 5, 6]].
template <class Point, class Read>
std::vector<Point> points_of(const nlohmann::json& list, std::string_view key, const Read& read) {
  const auto is_point = [](const nlohmann::json& each) { return each.is_array() && each.size() == 3; };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_point)) {
    throw InputError("'{}' must be a list of points, each a list of three numbers", key);
  }
  std::vector<Point> points;
  for (const nlohmann::json& each : list)
    points.push_back({read(each[0], key), read(each[1], key), read(each[2], key)});
  return points;
}

void read_key(const std::string& key, const nlohmann::json& value, GrowRequest& request) {
  if (key == "lower" || key == "upper") {
    if (!request.range) request.range = {-INFINITY, INFINITY};
    if (!value.is_null()) (key == "lower" ? request.range->lower : request.range->upper) = number_of(value, key);
  } else if (key == "seeds") {
    request.seeds = points_of<Index3>(value, key, whole_number_of);
  } else if (key == "seeds_mm") {
    request.seeds_mm = points_of<Vec3>(value, key, number_of);
  } else if (key == "against") {
    request.against = points_of<Index3>(value, key, whole_number_of);
  } else if (key == "against_mm") {
    request.against_mm = points_of<Vec3>(value, key, number_of);
  } else if (key == "tolerance") {
    request.tolerance = number_of(value, key);
  } else if (key == "fill_mm") {
    request.fill_mm = number_of(value, key);
  } else if (key == "connectivity") {
    request.connectivity = whole_number_of(value, key);
  } else if (key == "box") {
    const std::vector<Index3> corners = points_of<Index3>(value, key, whole_number_of);
    if (corners.size() != 2) throw InputError("'box' must be two points: its first voxel and its last");
    request.box = Box{corners[0], corners[1]};
  } else if (key == "box_mm") {
    const std::vector<Vec3> corners = points_of<Vec3>(value, key, number_of);
    if (corners.size() != 2) throw InputError("'box_mm' must be two points: opposite corners");
    request.box_mm = {corners[0], corners[1]};
  } else {
    throw InputError("the key {} is unknown", in_quotes(key));
  }
}

}  // namespace

GrowRequest parse_grow_request(const std::string& body) {
  const nlohmann::json json = nlohmann::json::parse(body, nullptr, false);
  if (!json.is_object()) throw InputError("the body must be a JSON object");
  GrowRequest request;
  for (const auto& [key, value] : json.items()) read_key(key, value, request);
  return request;
}

}  // namespace conestream
