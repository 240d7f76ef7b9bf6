#pragma once

#include <string>
#include <vector>
#include <zmq.hpp>

#include "transport/dialects/json_header.hpp"

/// Whole messages. A signal interrupts neither.
namespace conestream {

/// Returns no parts if no message came within the socket's timeout. Parts beyond `most` are dropped.
std::vector<WirePart> receive_parts(zmq::socket_t& socket, std::size_t most);

/// Returns false if the socket's timeout passed first.
bool send_parts(zmq::socket_t& socket, const std::vector<std::string_view>& parts);

}  // namespace conestream
