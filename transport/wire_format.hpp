#pragma once

#include <span>
#include <string>

#include "pipeline/service/message.hpp"
#include "transport/json_header.hpp"

/// Messages as bytes: a JSON header and, for a frame, a second part with the pixels.
namespace conestream {

constexpr const char* kDefaultEndpoint = "tcp://127.0.0.1:5555";

/// A frame shares its part's bytes if they are aligned. Throws an InputError that says what is wrong.
Message decode_message(std::span<const WirePart> parts);

std::string encode_header(const Message& message);

/// The frame, as float32 if the wire has no name for its type.
Frame in_wire_type(Frame frame);

}  // namespace conestream
