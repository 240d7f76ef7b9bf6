#include "transport/dialects/json_header.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/support/text.hpp"

namespace conestream {
namespace {

// Not ordered_json, which copies values as an object grows, and so recurses as deep as a header nests.
using Json = nlohmann::json;

constexpr int kMaxSide = 1 << 16;

std::int64_t whole_within(const Json* value, std::string_view what, std::int64_t least, std::int64_t most) {
  const double number = value && value->is_number() ? value->get<double>() : NAN;
  if (number != std::floor(number) || number < static_cast<double>(least) || number > static_cast<double>(most)) {
    throw InputError("{} must be a whole number from {} to {}", what, least, most);
  }
  return static_cast<std::int64_t>(number);
}

std::shared_ptr<const void> aligned(const WirePart& part, PixelType type) {
  if (reinterpret_cast<std::uintptr_t>(part.data.get()) % size_of(type) == 0) return part.data;
  const std::shared_ptr<std::byte[]> copy(new std::byte[part.size]);
  std::memcpy(copy.get(), part.data.get(), part.size);
  return copy;
}

}  // namespace

JsonHeader::JsonHeader(std::string_view text) {
  if (text.size() > kMaxHeaderBytes) {
    throw InputError("the header has {} bytes, and the limit is {}", text.size(), kMaxHeaderBytes);
  }
  json_ = std::make_shared<Json>(Json::parse(text, nullptr, false));
  if (!json_->is_object()) throw InputError("the first part is not a JSON object");
}

const Json* JsonHeader::find(std::string_view key) const {
  const auto found = json_->find(std::string(key));
  return found == json_->end() || found->is_null() ? nullptr : &*found;
}

bool JsonHeader::is_null(std::string_view key) const { return !has(key) && json_->contains(std::string(key)); }

JsonHeader JsonHeader::object(std::string_view key) const {
  const Json* value = find(key);
  if (!value || !value->is_object()) throw InputError("the header has no object '{}'", key);
  return JsonHeader(std::shared_ptr<const Json>(json_, value));
}

std::string JsonHeader::text(std::string_view key) const {
  if (auto value = optional_text(key)) return std::move(*value);
  throw InputError("the header has no '{}'", key);
}

std::optional<std::string> JsonHeader::optional_text(std::string_view key) const {
  const Json* value = find(key);
  if (!value) return std::nullopt;
  if (!value->is_string()) throw InputError("'{}' must be a string", key);
  return value->get<std::string>();
}

std::optional<std::string> JsonHeader::first_text_of_list(std::string_view key) const {
  const Json* value = find(key);
  if (!value || !value->is_array() || value->empty() || !value->front().is_string()) return std::nullopt;
  return value->front().get<std::string>();
}

std::optional<double> JsonHeader::optional_number(std::string_view key) const {
  const Json* value = find(key);
  if (!value) return std::nullopt;
  if (!value->is_number()) throw InputError("'{}' must be a number", key);
  return value->get<double>();
}

std::int64_t JsonHeader::whole_number(std::string_view key, std::int64_t most) const {
  return whole_within(find(key), fmt::format("'{}'", key), 0, most);
}

std::optional<std::string> JsonHeader::any_as_text(std::string_view key) const {
  const Json* value = find(key);
  if (!value || (value->is_string() && value->get<std::string>().empty())) return std::nullopt;
  if (value->is_structured()) return fmt::format("(an {})", value->type_name());
  return value->is_string() ? value->get<std::string>() : value->dump();
}

std::map<std::string, std::string> JsonHeader::all_as_text() const {
  std::map<std::string, std::string> all;
  for (const auto& entry : json_->items()) {
    if (auto value = any_as_text(entry.key())) all[entry.key()] = std::move(*value);
  }
  return all;
}

std::vector<double> JsonHeader::numbers(std::string_view key) const {
  const Json* list = find(key);
  if (!list || !list->is_array()) return {};
  std::vector<double> all;
  for (const Json& row : *list) {
    if (row.is_object() || row.size() != list->front().size()) return {};
    for (const Json& value : row) {  // A lone value counts as a row of one.
      if (!value.is_number()) return {};
      all.push_back(value.get<double>());
    }
  }
  return all;
}

PixelType JsonHeader::pixel_type() const {
  using enum PixelType;
  const std::string name = text("type");
  std::string names;
  for (const PixelType type : {uint8, int8, uint16, int16, uint32, int32, float32, float64}) {
    if (name_of(type) == name) return type;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(type));
  }
  throw InputError("'type' must be one of {}, not {}", names, in_quotes(name));
}

bool JsonHeader::is_big_endian() const {
  return any_as_text("endianess") == "big" || any_as_text("endianness") == "big";
}

Frame JsonHeader::layout(PixelType type, std::span<const WirePart> parts) const {
  if (parts.size() != 2) throw InputError("a frame must have two parts: its header and its pixels");
  const Json* shape = find("shape");
  if (!shape || !shape->is_array() || shape->size() != 2) throw InputError("'shape' must be [rows, columns]");
  return {.type = type,
          .columns = static_cast<int>(whole_within(&(*shape)[1], "the columns in 'shape'", 1, kMaxSide)),
          .rows = static_cast<int>(whole_within(&(*shape)[0], "the rows in 'shape'", 1, kMaxSide))};
}

Frame JsonHeader::pixels(PixelType type, std::span<const WirePart> parts) const {
  Frame frame = layout(type, parts);
  if (parts[1].size != frame.bytes()) {
    throw InputError("{} rows of {} columns of {} take {} bytes, but the second part has {}", frame.rows, frame.columns,
                     name_of(type), frame.bytes(), parts[1].size);
  }
  frame.pixels = aligned(parts[1], type);
  return frame;
}

}  // namespace conestream
