#pragma once

#include <sys/types.h>

#include <set>
#include <string>

#include "transport/sockets/local_users.hpp"

namespace conestream {

struct Verdict {
  bool admits = false;
  std::string objection;  ///< To this peer or, if it is admitted, to another that was cut off. Empty if there is none.
};

/// Keeps other users off a ZeroMQ socket on loopback TCP.
///
/// ZeroMQ asks whether to admit a peer without saying which connection it means. So the gate judges every new
/// connection of the endpoint, and says yes only when ZeroMQ has closed those of strangers.
class LoopbackGate {
 public:
  /// Answers the handshake that waits. `endpoint` is tcp://ADDRESS:PORT, to which the socket is bound or connects.
  /// Throws if the connections cannot be listed.
  Verdict judge(const std::string& endpoint, bool connects, const LocalUsers& users);

 private:
  /// A sender may close its socket, and so hide its user, while its frames are still being read.
  std::set<ino_t> admitted_;
};

}  // namespace conestream
