#pragma once

#include <span>
#include <string>

#include "transport/api/exchange.hpp"
#include "transport/dialects/json_header.hpp"

/// The API's requests and replies as ZeroMQ messages: a JSON header, and a second part with the body.
namespace conestream {

/// Throws an InputError that says what is wrong.
ApiRequest decode_request(std::span<const WirePart> parts);

std::string encode_reply_header(const ApiReply& reply);

}  // namespace conestream
