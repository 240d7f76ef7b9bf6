#include "transport/api/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/images/png_file.hpp"

namespace conestream {
namespace {

bool wants_raw(const ApiRequest& request) { return request.choice("format", {"png", "raw"}) == 1; }

template <class T>
ApiReply raw_reply(Image<T> picture, std::string_view type) {
  return {.type = "application/octet-stream",
          .body = ReplyBody(std::move(picture.pixels)),
          .headers = {{"X-Columns", std::to_string(picture.columns)},
                      {"X-Rows", std::to_string(picture.rows)},
                      {"X-Type", std::string(type)}}};
}

/// By default from the lowest value to the highest. NaN is black.
Image<std::uint8_t> windowed(const ApiRequest& request, const Image<float>& values) {
  float low = INFINITY, high = -INFINITY;
  for (const float value : values.pixels) {
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
  const std::optional<double> given_width = request.number("width");
  if (given_width && *given_width <= 0) throw InputError("'width' must be above 0");
  const double width = given_width.value_or(high - low), level = request.number("level").value_or((low + high) / 2);
  Image<std::uint8_t> picture(values.columns, values.rows);
  std::ranges::transform(values.pixels, picture.pixels.begin(), [&](float value) {
    const double grey = (value - level) / width * 255 + 128;
    return static_cast<std::uint8_t>(grey > 0 ? std::min(grey, 255.0) : 0);
  });
  return picture;
}

}  // namespace

std::optional<double> ApiRequest::number(const std::string& name) const {
  const auto given = query.find(name);
  if (given == query.end()) return std::nullopt;
  if (const auto value = parse_number(given->second)) return value;
  throw InputError("'{}' must be a number, not {}", name, in_quotes(given->second));
}

std::optional<int> ApiRequest::whole_number(const std::string& name, int least, int most) const {
  const std::optional<double> value = number(name);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || *value < least || *value > most) {
    throw InputError("'{}' must be a whole number from {} to {}, not {}", name, least, most, *value);
  }
  return static_cast<int>(*value);
}

std::optional<Vec3> ApiRequest::vector(const std::string& name) const {
  const auto given = query.find(name);
  if (given == query.end()) return std::nullopt;
  const std::vector<std::string_view> parts = words_of(given->second, ",");
  const auto part = [&](int axis) { return parse_number(trimmed(parts[axis])); };
  if (parts.size() != 3 || std::ranges::count(given->second, ',') != 2 || !part(0) || !part(1) || !part(2)) {
    throw InputError("'{}' must be three numbers, as x,y,z, not {}", name, in_quotes(given->second));
  }
  return Vec3{*part(0), *part(1), *part(2)};
}

std::optional<int> ApiRequest::choice(const std::string& name, const std::vector<std::string_view>& choices) const {
  const auto given = query.find(name);
  if (given == query.end()) return std::nullopt;
  const auto found = std::ranges::find(choices, given->second);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  throw InputError("'{}' must be one of {}, not {}", name, fmt::join(choices, ", "), in_quotes(given->second));
}

ApiReply picture_reply(const ApiRequest& request, Image<float> values) {
  return wants_raw(request) ? raw_reply(std::move(values), "float32")
                            : picture_reply(request, windowed(request, values));
}

ApiReply picture_reply(const ApiRequest& request, Image<std::uint8_t> picture) {
  if (wants_raw(request)) return raw_reply(std::move(picture), "uint8");
  return {.type = "image/png", .body = encode_png(to_frame(std::move(picture)))};
}

ApiReply picture_reply(const ApiRequest& request, Image<Rgb> picture) {
  if (wants_raw(request)) return raw_reply(std::move(picture), "rgb8");
  return {.type = "image/png", .body = encode_png(picture)};
}

}  // namespace conestream
