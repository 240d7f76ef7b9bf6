#pragma once

#include <memory>
#include <string>

namespace conestream {

/// One link from a sender, from the moment that it connects until it hangs up.
class Connection {
 public:
  virtual ~Connection() = default;
  virtual bool is_open() const = 0;
};

/// Who sent a message.
struct Origin {
  std::string token;                             ///< Empty if the message has none.
  std::shared_ptr<const Connection> connection;  ///< Null where the transport has no connections.
};

}  // namespace conestream
