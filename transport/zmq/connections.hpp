#pragma once

#include <map>
#include <memory>

#include "service/scans/origin.hpp"
#include "transport/dialects/json_header.hpp"

namespace conestream {

/// The connections of one socket. ZeroMQ hides them, except that it stamps each message with the user id from its
/// connection's handshake, and with its file descriptor. A GuardedSocket gives every connection another user id.
class Connections {
 public:
  /// The same object for all the messages of one connection.
  std::shared_ptr<const Connection> of(const WirePart& part);

 private:
  class Socket;

  std::map<std::uint64_t, std::weak_ptr<Socket>> by_number_;
  std::shared_ptr<Socket> last_;  ///< The others last for as long as a scan refers to them.
};

}  // namespace conestream
