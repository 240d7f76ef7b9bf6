#include "transport/wire_format.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>
#include <string_view>

#include "core/error.hpp"

namespace conestream {
namespace {

// Not ordered_json, which copies values as an object grows, and so recurses as deep as a header nests.
using Json = nlohmann::json;

constexpr std::string_view kStartType = "conestream-start-1.0", kFrameType = "array-1.0";
constexpr std::string_view kEndType = "conestream-end-1.0";
constexpr PixelType kWireTypes[] = {PixelType::uint8, PixelType::uint16, PixelType::uint32, PixelType::float32};
constexpr std::string_view kKindNames[] = {"projection", "dark", "flat"};
constexpr int kMaxSide = 1 << 16;

/// Null counts as absent.
const Json* find(const Json& header, std::string_view key) {
  const auto found = header.find(std::string(key));
  return found == header.end() || found->is_null() ? nullptr : &*found;
}

std::optional<std::string> optional_text(const Json& header, std::string_view key) {
  const Json* value = find(header, key);
  if (!value) return std::nullopt;
  if (!value->is_string()) throw InputError("'{}' must be a string", key);
  return value->get<std::string>();
}

std::string text(const Json& header, std::string_view key) {
  if (auto value = optional_text(header, key)) return std::move(*value);
  throw InputError("the header has no '{}'", key);
}

/// A start that is thrown away for one mistyped field would leave its scan to run under the wrong settings.
std::optional<std::string> any_as_text(const Json& header, std::string_view key) {
  const Json* value = find(header, key);
  if (!value || (value->is_string() && value->get<std::string>().empty())) return std::nullopt;
  if (value->is_structured()) return fmt::format("(an {})", value->type_name());
  return value->is_string() ? value->get<std::string>() : value->dump();
}

std::optional<double> optional_number(const Json& header, std::string_view key) {
  const Json* value = find(header, key);
  if (!value) return std::nullopt;
  if (!value->is_number()) throw InputError("'{}' must be a number", key);
  return value->get<double>();
}

int whole_number(const Json* value, const char* what, int least, int most) {
  const double number = value && value->is_number() ? value->get<double>() : NAN;
  if (number != std::floor(number) || number < least || number > most) {
    throw InputError("{} must be a whole number from {} to {}", what, least, most);
  }
  return static_cast<int>(number);
}

Json parse_header(const WirePart& part) {
  if (part.size > kMaxHeaderBytes) {
    throw InputError("the header has {} bytes, and the limit is {}", part.size, kMaxHeaderBytes);
  }
  Json header = Json::parse(std::string_view(static_cast<const char*>(part.data.get()), part.size), nullptr, false);
  if (!header.is_object()) throw InputError("the first part is not a JSON object");
  return header;
}

PixelType pixel_type(const Json& header) {
  const std::string name = text(header, "type");
  const auto* type = std::ranges::find(kWireTypes, name, [](PixelType each) { return name_of(each); });
  if (type == std::end(kWireTypes)) {
    throw InputError("'type' must be uint8, uint16, uint32 or float32, not '{:.40}'", name);
  }
  for (const char* key : {"endianess", "endianness"}) {
    if (any_as_text(header, key) == "big") throw InputError("pixels must be little-endian");
  }
  return *type;
}

FrameKind frame_kind(const Json& header) {
  const std::string name = optional_text(header, "kind").value_or("projection");
  const auto* kind = std::ranges::find(kKindNames, name);
  if (kind == std::end(kKindNames)) throw InputError("'kind' must be projection, dark or flat, not '{:.40}'", name);
  return static_cast<FrameKind>(kind - kKindNames);
}

std::shared_ptr<const void> aligned(const WirePart& part, PixelType type) {
  if (reinterpret_cast<std::uintptr_t>(part.data.get()) % size_of(type) == 0) return part.data;
  const std::shared_ptr<std::byte[]> copy(new std::byte[part.size]);
  std::memcpy(copy.get(), part.data.get(), part.size);
  return copy;
}

Frame decode_pixels(const Json& header, const WirePart& part) {
  const Json* shape = find(header, "shape");
  if (!shape || !shape->is_array() || shape->size() != 2) throw InputError("'shape' must be [rows, columns]");
  Frame frame{.type = pixel_type(header),
              .columns = whole_number(&(*shape)[1], "the columns in 'shape'", 1, kMaxSide),
              .rows = whole_number(&(*shape)[0], "the rows in 'shape'", 1, kMaxSide)};
  if (part.size != frame.bytes()) {
    throw InputError("{} rows of {} columns of {} take {} bytes, but the second part has {}", frame.rows, frame.columns,
                     name_of(frame.type), frame.bytes(), part.size);
  }
  frame.pixels = aligned(part, frame.type);
  return frame;
}

FrameMessage decode_frame(const Json& header, std::span<const WirePart> parts) {
  if (parts.size() != 2) throw InputError("a frame must have two parts: its header and its pixels");
  FrameMessage message{.scan = text(header, "scan"),
                       .kind = frame_kind(header),
                       .index = whole_number(find(header, "frame"), "'frame'", 0, INT_MAX),
                       .frame = decode_pixels(header, parts[1]),
                       .angle_deg = optional_number(header, "angle_deg"),
                       .dose = optional_number(header, "dose")};
  if (message.kind == FrameKind::dark) message.dose.reset();
  if (message.dose && *message.dose <= 0) throw InputError("'dose' must be above 0");
  return message;
}

StartMessage decode_start(const Json& header) {
  StartMessage start{.scan = text(header, "scan"),
                     .protocol = any_as_text(header, "protocol"),
                     .protocol_hint = any_as_text(header, "protocol_hint"),
                     .patient_position = any_as_text(header, "patient_position")};
  for (const PatientField& field : kPatientFields)
    start.record.*field.value = any_as_text(header, field.key).value_or("");
  return start;
}

template <class T>
void set_if_given(Json& header, const char* key, const std::optional<T>& value) {
  if (value) header[key] = *value;
}

void describe(Json& header, const StartMessage& start) {
  header["htype"] = kStartType;
  set_if_given(header, "protocol", start.protocol);
  set_if_given(header, "protocol_hint", start.protocol_hint);
  set_if_given(header, "patient_position", start.patient_position);
  for (const PatientField& field : kPatientFields) {
    if (const std::string& value = start.record.*field.value; !value.empty()) header[std::string(field.key)] = value;
  }
}

void describe(Json& header, const FrameMessage& message) {
  header["htype"] = kFrameType;
  header["type"] = name_of(message.frame.type);
  header["shape"] = {message.frame.rows, message.frame.columns};
  header["frame"] = message.index;
  header["kind"] = kKindNames[static_cast<int>(message.kind)];
  set_if_given(header, "angle_deg", message.angle_deg);
  set_if_given(header, "dose", message.dose);
}

void describe(Json& header, const EndMessage&) { header["htype"] = kEndType; }

}  // namespace

Message decode_message(std::span<const WirePart> parts) {
  const Json header = parse_header(parts.front());
  const std::string type = text(header, "htype");
  if (type == kFrameType) return decode_frame(header, parts);
  if (type == kEndType) return EndMessage{text(header, "scan")};
  if (type != kStartType) throw InputError("the 'htype' '{:.40}' is unknown", type);
  return decode_start(header);
}

std::string encode_header(const Message& message) {
  Json header;
  std::visit([&](const auto& each) { describe(header, each), header["scan"] = each.scan; }, message);
  return header.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Frame in_wire_type(Frame frame) {
  return std::ranges::count(kWireTypes, frame.type) > 0 ? std::move(frame) : to_frame(to_image(frame));
}

}  // namespace conestream
