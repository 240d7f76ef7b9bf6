#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string_view>

#include "config/limits.hpp"
#include "core/error.hpp"
#include "core/image.hpp"
#include "core/setup/fwd.hpp"
#include "journal/record.hpp"

/// What the records' coders share. A journal may come from anywhere, so it is held to a configuration's limits.
namespace conestream::journal {

using Json = nlohmann::ordered_json;

inline std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
std::optional<T> optional_at(const Json& json, const char* key) {
  return json.contains(key) && !json[key].is_null() ? std::optional(json[key].get<T>()) : std::nullopt;
}

inline double number_in(const Json& json, Range range) {
  const auto number = json.get<double>();
  if (number >= range.least && number <= range.most) return number;
  throw InputError("{} is not from {} to {}", number, range.least, range.most);
}

inline int whole_in(const Json& json, Range range) { return static_cast<int>(number_in(json, range)); }

/// Enumerations are stored by name, so that their order in the code is free to change.
template <class Enum>
struct Names {
  std::span<const std::pair<Enum, std::string_view>> pairs;

  std::string_view operator()(Enum value) const {
    return std::ranges::find(pairs, value, [](const auto& pair) { return pair.first; })->second;
  }
  Enum parse(const Json& json) const {
    for (const auto& [value, name] : pairs) {
      if (json == name) return value;
    }
    throw InputError("a name is unknown");
  }
};

/// Appends the pixels to `data`, and returns where they are.
template <class T>
Json put_image(const Image<T>& image, std::string& data) {
  if (image.empty()) return {};
  Json place{{"shape", {image.rows, image.columns}}, {"offset", data.size()}};
  data.append(reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size() * sizeof(T));
  return place;
}

/// The settings for a report: those of a journal, without the pictures and the lists with an entry for each view.
Json summary_of(const Setup& setup);

Setup parse_setup(const Json& json, const Bytes& data);
FlatField parse_flat_field(const Json& json, const Bytes& data);

}  // namespace conestream::journal
