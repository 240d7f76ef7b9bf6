#pragma once

#include <sys/eventfd.h>

#include "core/error.hpp"
#include "io/files/file.hpp"
#include "transport/sockets/descriptor.hpp"

namespace conestream {

/// Lets any thread wake the one that waits in poll().
class Bell {
 public:
  Bell() : event_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
    if (event_.number() < 0) throw Error("could not start a server: {}", system_cause());
  }

  /// It is readable from ring() until silence().
  int descriptor() const { return event_.number(); }

  void ring() const { eventfd_write(event_.number(), 1); }

  void silence() const {
    eventfd_t rings = 0;
    eventfd_read(event_.number(), &rings);
  }

 private:
  Descriptor event_;
};

}  // namespace conestream
