#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transport/igtl/igtl_server.hpp"
#include "transport/sockets/descriptor.hpp"
#include "transport/sockets/network.hpp"
#include "transport/sockets/tcp_connection.hpp"
#include "transport/sockets/tcp_listener.hpp"

namespace conestream {

struct Peer {
  Descriptor socket;  ///< Never blocks.
  std::string address;
};

/// The listening socket, and who may come through it.
class IgtlListener {
 public:
  explicit IgtlListener(const IgtlSettings& settings);

  int descriptor() const { return socket_.descriptor(); }
  int port() const { return socket_.port(); }

  /// Never blocks. Hangs up on a caller who is not allowed.
  std::optional<Peer> accept();

 private:
  std::string objection(const TcpConnection& connection) const;

  std::vector<Network> allowed_;
  LocalUsers users_;
  TcpListener socket_;
  std::string last_refusal_;
};

}  // namespace conestream
