#include "transport/dialects/wire_format.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <string_view>

#include "core/error.hpp"
#include "core/setup/pose_check.hpp"
#include "core/support/text.hpp"

namespace conestream {
namespace {

constexpr std::string_view kStartType = "conestream-start-1.0", kFrameType = "array-1.0";
constexpr std::string_view kEndType = "conestream-end-1.0";
constexpr std::string_view kKindNames[] = {"projection", "dark", "flat"};

FrameKind frame_kind(const JsonHeader& header) {
  const std::string name = header.optional_text("kind").value_or("projection");
  const auto* kind = std::ranges::find(kKindNames, name);
  if (kind == std::end(kKindNames))
    throw InputError("'kind' must be projection, dark or flat, not {}", in_quotes(name));
  return static_cast<FrameKind>(kind - kKindNames);
}

Pose decode_pose(const JsonHeader& header) {
  const std::vector<double> numbers = header.numbers("pose");
  PoseRow row{};
  if (numbers.size() != row.size()) {
    throw InputError(
        "'pose' must be 12 numbers: the source, the detector's centre, and the steps to the next column and row");
  }
  std::ranges::copy(numbers, row.begin());
  return pose_from(row);
}

FrameMessage decode_frame(const JsonHeader& header, std::span<const WirePart> parts) {
  if (!header.has("scan")) throw InputError("the header has no 'scan': ADZMQ's frames need --dialect adzmq");
  if (header.is_big_endian()) throw InputError("pixels must be little-endian");
  FrameMessage message{.scan = header.text("scan"),
                       .kind = frame_kind(header),
                       .index = static_cast<int>(header.whole_number("frame", INT_MAX)),
                       .frame = header.pixels(header.pixel_type(), parts),
                       .angle_deg = header.optional_number("angle_deg"),
                       .dose = header.optional_number("dose")};
  if (message.kind == FrameKind::dark) message.dose.reset();
  if (message.dose && *message.dose <= 0) throw InputError("'dose' must be above 0");
  if (message.kind == FrameKind::projection) message.kv = header.optional_number("kv");
  check_kv(message.kv);
  if (message.kind == FrameKind::projection && header.has("pose")) message.pose = decode_pose(header);
  if (message.kind == FrameKind::projection && header.is_null("pose")) message.pose = kLostPose;
  return message;
}

/// A start that is thrown away for one mistyped field would leave its scan to run under the wrong settings.
StartMessage decode_start(const JsonHeader& header) {
  StartMessage start{.scan = header.text("scan"),
                     .protocol = header.any_as_text("protocol"),
                     .protocol_hint = header.any_as_text("protocol_hint"),
                     .patient_position = header.any_as_text("patient_position"),
                     .token = header.any_as_text("token").value_or(""),
                     .replay = header.any_as_text("replay") == "true"};
  for (const PatientField& field : kPatientFields)
    start.record.*field.value = header.any_as_text(field.key).value_or("");
  if (header.has("scanner_to_tracker")) start.scanner_to_tracker = header.numbers("scanner_to_tracker");
  return start;
}

}  // namespace

JsonHeader header_of(std::span<const WirePart> parts) {
  if (parts.front().bytes().starts_with("\xd9\xd9\xf7")) throw InputError("CBOR needs --dialect dectris");
  return JsonHeader(parts.front().bytes());
}

Message decode_message(const JsonHeader& header, std::span<const WirePart> parts) {
  if (!header.has("htype") && header.has("image_attributes")) throw InputError("this frame needs --dialect recastx");
  const std::string type = header.text("htype");
  if (type == kFrameType) return decode_frame(header, parts);
  if (type == kEndType) return EndMessage{header.text("scan")};
  if (type != kStartType) throw InputError("the 'htype' {} is unknown", in_quotes(type));
  return decode_start(header);
}

Ticket ticket_of(const JsonHeader& header) {
  Ticket ticket{header.any_as_text("token").value_or("")};
  const std::string receipt = header.any_as_text("receipt").value_or("");
  std::from_chars(receipt.data(), receipt.data() + receipt.size(), ticket.receipt);
  return ticket;
}

}  // namespace conestream
