#include "transport/zmq/request_format.hpp"

#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace conestream {

ApiRequest decode_request(std::span<const WirePart> parts) {
  if (parts.size() > 2) throw InputError("a request has at most two parts: its header and its body");
  const JsonHeader header(parts.front().bytes());
  const std::string_view body = parts.size() == 2 ? parts[1].bytes() : "";
  if (body.size() > kMaxHeaderBytes) {
    throw InputError("the body has {} bytes, and the limit is {}", body.size(), kMaxHeaderBytes);
  }
  ApiRequest request{.method = header.optional_text("method").value_or("GET"), .path = header.text("path")};
  if (header.has("query")) request.query = header.object("query").all_as_text();
  request.body = body;
  return request;
}

std::string encode_reply_header(const ApiReply& reply) {
  const nlohmann::json header{{"status", reply.status}, {"type", reply.type}, {"headers", reply.headers}};
  return header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace conestream
