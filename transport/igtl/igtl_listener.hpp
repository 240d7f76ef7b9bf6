#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transport/igtl/igtl_server.hpp"
#include "transport/sockets/descriptor.hpp"
#include "transport/sockets/network.hpp"
#include "transport/sockets/tcp_connection.hpp"

namespace conestream {

struct Peer {
  Descriptor socket;  ///< Never blocks.
  std::string address;
};

/// The listening socket, and who may come through it.
class IgtlListener {
 public:
  explicit IgtlListener(const IgtlSettings& settings);

  int descriptor() const { return socket_.number(); }
  int port() const { return port_; }

  /// Never blocks. Hangs up on a caller who is not allowed.
  std::optional<Peer> accept();

 private:
  std::string objection(const TcpConnection& connection) const;

  std::vector<Network> allowed_;
  LocalUsers users_;
  Descriptor socket_;
  int port_ = 0;
  std::string last_refusal_;
};

}  // namespace conestream
