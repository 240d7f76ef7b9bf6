#include "core/error.hpp"
#include "tests/fuzz/targets.hpp"
#include "transport/api/grow_request.hpp"
#include "transport/request_format.hpp"
#include "transport/wire_format.hpp"

namespace conestream::fuzz {
namespace {

void as_message(std::vector<WirePart> parts) {
  const Message message = decode_message(parts);
  if (const auto* projection = std::get_if<FrameMessage>(&message)) touch(projection->frame);
  const std::string header = encode_header(message);
  parts.front() = copy_of(header);
  require(encode_header(decode_message(parts)) == header, "a message decodes to what was encoded");
}

void as_request(std::vector<WirePart> parts) { parse_grow_request(decode_request(parts).body); }
void as_reply(std::vector<WirePart> parts) { decode_reply(parts); }

}  // namespace

void wire(std::string_view input) {
  for (const auto decode : {as_message, as_request, as_reply}) {
    try {
      decode(parts_of(input));
    } catch (const InputError& error) {
      require(*error.what() != '\0', "a refusal has a cause");
    }
  }
}

}  // namespace conestream::fuzz
