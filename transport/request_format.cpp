#include "transport/request_format.hpp"

#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace conestream {
namespace {

std::string text_of(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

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

ApiReply decode_reply(std::span<const WirePart> parts) {
  if (parts.size() != 2) throw InputError("a reply has two parts: its header and its body");
  const JsonHeader header(parts.front().bytes());
  return {static_cast<int>(header.whole_number("status", 599)), header.text("type"), std::string(parts[1].bytes())};
}

std::string encode_request_header(const ApiRequest& request) {
  return text_of({{"method", request.method}, {"path", request.path}, {"query", request.query}});
}

std::string encode_reply_header(const ApiReply& reply) {
  return text_of({{"status", reply.status}, {"type", reply.type}, {"headers", reply.headers}});
}

}  // namespace conestream
