#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transport/sockets/local_users.hpp"
#include "transport/sockets/network.hpp"
#include "transport/zmq/keys.hpp"

namespace conestream {

/// Who may talk to one of the service's ZeroMQ sockets. A peer must pass both lists, of those that are given.
struct Access {
  std::optional<KeyPair> key;  ///< The service's. It turns CURVE on.
  std::vector<std::string> client_keys;
  std::vector<Network> networks;
  LocalUsers users;  ///< Decides where neither list does.
};

}  // namespace conestream
