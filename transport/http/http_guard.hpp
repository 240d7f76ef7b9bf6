#pragma once

#include <optional>
#include <string>

#include "transport/api/exchange.hpp"
#include "transport/sockets/local_users.hpp"
#include "transport/sockets/tcp_connection.hpp"

namespace conestream {

constexpr std::size_t kLeastTokenLength = 16;

/// Throws an InputError if `address` is beyond loopback and there is no token, or if the token is weak.
void check_http_access(const std::string& address, const std::optional<std::string>& token);

/// Who is asking.
struct Credentials {
  TcpConnection connection;
  std::string host, origin, fetch_site, authorization;  ///< Headers. Each is empty where it was not sent.
};

/// Decides who may use the HTTP server.
class HttpGuard {
 public:
  /// Throws as check_http_access() does. Without a token, `users` alone are admitted.
  HttpGuard(const std::string& address, std::optional<std::string> token, LocalUsers users);

  /// For the page's own files, which hold no data, so that a link from anywhere can open the viewer.
  std::optional<ApiReply> refuse_page(const Credentials& caller) const;

  std::optional<ApiReply> refuse_api(const Credentials& caller) const;

 private:
  std::optional<std::string> token_;
  LocalUsers users_;
};

}  // namespace conestream
