#include "transport/http/http_guard.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "transport/sockets/network.hpp"

namespace conestream {
namespace {

/// "[::1]:8080" gives "::1".
std::string without_port(const std::string& host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
}

/// Takes as long wherever the first difference is, so that timing does not spell out the secret.
bool equals_secret(std::string_view given, std::string_view secret) {
  volatile std::size_t difference = given.size() ^ secret.size();
  for (std::size_t at = 0; at < given.size(); ++at) difference = difference | (given[at] ^ secret[at % secret.size()]);
  return difference == 0;
}

}  // namespace

void check_http_access(const std::string& address, const std::optional<std::string>& token) {
  if (!token && !is_loopback(address)) {
    throw InputError("serving patient images on {}, beyond loopback, needs a token: give --http-token-file", address);
  }
  const auto visible = [](char c) { return c > ' ' && c <= '~'; };
  if (token && (token->size() < kLeastTokenLength || !std::ranges::all_of(*token, visible))) {
    throw InputError("the HTTP token must be at least {} ASCII characters, without spaces", kLeastTokenLength);
  }
}

HttpGuard::HttpGuard(const std::string& address, std::optional<std::string> token, LocalUsers users)
    : token_(std::move(token)), users_(std::move(users)) {
  check_http_access(address, token_);
}

std::optional<ApiReply> HttpGuard::refuse_page(const Credentials& caller) const {
  if (token_) return std::nullopt;
  // Another site can point its own name at this machine, and its pages then count as our origin. It has no token.
  if (!is_loopback(without_port(caller.host))) return error_reply(403, "the Host must be a loopback name");
  const std::string cause = users_.objection(caller.connection.peer_user(), "--http-token-file");
  return cause.empty() ? std::nullopt : std::optional(error_reply(403, cause));
}

std::optional<ApiReply> HttpGuard::refuse_api(const Credentials& caller) const {
  if (auto refusal = refuse_page(caller)) return refusal;
  const bool own_origin =
      caller.origin.empty() || caller.origin == "http://" + caller.host || caller.origin == "https://" + caller.host;
  // Images, scripts and links send no Origin, but browsers say in Sec-Fetch-Site whose they are.
  const bool own_site = caller.fetch_site.empty() || caller.fetch_site == "same-origin" || caller.fetch_site == "none";
  if (!own_origin || !own_site) return error_reply(403, "other web pages may not use this service");
  if (!token_ || equals_secret(caller.authorization, "Bearer " + *token_)) return std::nullopt;
  ApiReply refusal = error_reply(401, "this service needs its token, as 'Authorization: Bearer TOKEN'");
  refusal.headers["WWW-Authenticate"] = "Bearer";
  return refusal;
}

}  // namespace conestream
