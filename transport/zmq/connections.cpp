#include "transport/zmq/connections.hpp"

#include <poll.h>
#include <sys/stat.h>

namespace conestream {
namespace {

/// The system reuses descriptors, but gives each socket another inode. Returns 0 if it is no socket.
ino_t inode_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

/// The descriptor is ZeroMQ's, and is only looked at.
class Connections::Socket : public Connection {
 public:
  explicit Socket(int descriptor) : descriptor_(descriptor), inode_(inode_of(descriptor)) {}

  bool is_open() const override {
    pollfd hang_up{.fd = descriptor_, .events = POLLRDHUP};
    return inode_ != 0 && inode_of(descriptor_) == inode_ && poll(&hang_up, 1, 0) <= 0;
  }

  /// A connection may have gone before its first message is read, and its descriptor is then a later one's.
  void yield_to(const Socket& later) {
    if (later.descriptor_ == descriptor_) inode_ = 0;
  }

 private:
  int descriptor_;
  ino_t inode_;
};

std::shared_ptr<const Connection> Connections::of(const WirePart& part) {
  if (const auto known = by_number_.find(part.connection); known != by_number_.end() && !known->second.expired()) {
    return last_ = known->second.lock();
  }
  last_ = std::make_shared<Socket>(part.descriptor);
  std::erase_if(by_number_, [](const auto& each) { return each.second.expired(); });
  for (const auto& [number, other] : by_number_) {
    if (number < part.connection) other.lock()->yield_to(*last_);
    if (number > part.connection) last_->yield_to(*other.lock());
  }
  by_number_[part.connection] = last_;
  return last_;
}

}  // namespace conestream
