#include "core/error.hpp"
#include "tests/fuzz/targets.hpp"
#include "transport/api/grow_request.hpp"
#include "transport/dialects/wire_format.hpp"
#include "transport/zmq/request_format.hpp"

namespace conestream::fuzz {
namespace {

void as_message(std::vector<WirePart> parts) {
  const JsonHeader header = header_of(parts);
  ticket_of(header);
  const Message message = decode_message(header, parts);
  if (const auto* projection = std::get_if<FrameMessage>(&message)) touch(projection->frame);
}

void as_request(std::vector<WirePart> parts) { parse_grow_request(decode_request(parts).body); }

}  // namespace

void wire(std::string_view input) {
  for (const auto decode : {as_message, as_request}) {
    try {
      decode(parts_of(input));
    } catch (const InputError& error) {
      require(*error.what() != '\0', "a refusal has a cause");
    }
  }
}

}  // namespace conestream::fuzz
