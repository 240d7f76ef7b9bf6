#pragma once

#include <string>

namespace conestream {

/// tcp://HOST:PORT or ipc://PATH. ZeroMQ's other transports have no access control.
class ZmqEndpoint {
 public:
  /// Throws an InputError.
  explicit ZmqEndpoint(const std::string& text);

  const std::string& text() const { return text_; }
  bool is_ipc() const { return host_.empty(); }
  bool is_ipv6() const { return host_.starts_with('['); }
  bool is_abstract() const { return text_.starts_with("ipc://@"); }

  /// Whether no other machine can reach it.
  bool is_local() const;

  /// Where the service with this endpoint for frames takes requests, unless it is told otherwise.
  ZmqEndpoint usual_request_endpoint() const;

  /// ZeroMQ deletes whatever is at a path before it binds there. Throws an InputError unless that is a dead socket.
  void check_path_is_free() const;

 private:
  std::string text_, host_, port_;
};

}  // namespace conestream
