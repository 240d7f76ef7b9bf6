#pragma once

#include <optional>
#include <span>

#include "core/scan/message.hpp"
#include "sender/endpoint.h"
#include "transport/dialects/json_header.hpp"
#include "transport/zmq/receipts.hpp"

/// Messages as bytes: a JSON header and, for a frame, a second part with the pixels. sender/ writes them.
namespace conestream {

constexpr const char* kDefaultEndpoint = CS_DEFAULT_ENDPOINT;

/// These two throw an InputError that says what is wrong. A frame shares its part's bytes if they are aligned.
JsonHeader header_of(std::span<const WirePart> parts);
Message decode_message(const JsonHeader& header, std::span<const WirePart> parts);

Ticket ticket_of(const JsonHeader& header);

}  // namespace conestream
