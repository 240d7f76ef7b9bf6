#include "transport/zmq/inbox.hpp"

#include <poll.h>

#include <algorithm>
#include <set>
#include <utility>

#include "transport/sockets/descriptor.hpp"

namespace conestream {

/// The descriptor is ZeroMQ's, and is only looked at.
class Inbox::Link : public Connection {
 public:
  explicit Link(int descriptor) : descriptor_(descriptor), inode_(socket_inode(descriptor)) {}

  bool is_open() const override { return is_open_; }
  void close() { is_open_ = false; }

  /// ZeroMQ closes the descriptor once it has queued the last message.
  bool is_read_to_its_end() const { return inode_ == 0 || socket_inode(descriptor_) != inode_; }

  bool has_hung_up() const {
    pollfd hang_up{.fd = descriptor_, .events = POLLRDHUP};
    return is_read_to_its_end() || poll(&hang_up, 1, 0) > 0;
  }

  /// A connection may have gone before its first message is read, and its descriptor is then a later one's.
  void yield_to(const Link& later) {
    if (later.descriptor_ == descriptor_) inode_ = 0;
  }

  bool had_hung_up_at_last_silence = false;

 private:
  int descriptor_;
  ino_t inode_;
  bool is_open_ = true;
};

Inbox::Arrival Inbox::next() {
  if (read_ahead_.empty() && !read_one()) {
    close_silent_links();
    return {};
  }
  const Link* leaving = oldest_leaving_link();
  const auto is_next = [&](const Arrival& each) { return !leaving || each.connection.get() == leaving; };
  const auto chosen = std::ranges::find_if(read_ahead_, is_next);
  Arrival arrival = std::move(*chosen);
  read_ahead_.erase(chosen);
  return arrival;
}

/// The oldest link that has hung up and still has a message, or null. Older ones with no message left are closed.
const Inbox::Link* Inbox::oldest_leaving_link() {
  for (auto entry = open_.begin(); entry != open_.end();) {
    Link& link = *entry->second;
    if (!link.has_hung_up()) {
      ++entry;
      continue;
    }
    if (has_more(link)) return &link;
    link.close();
    entry = open_.erase(entry);
  }
  return nullptr;
}

const Inbox::Link* Inbox::read_one() {
  Parts parts = receive_();
  if (parts.empty()) return nullptr;
  const std::uint64_t number = parts.front().connection;
  std::shared_ptr<Link>& link = open_[number];
  if (!link) {
    link = std::make_shared<Link>(parts.front().descriptor);
    for (const auto& [other_number, other] : open_) {
      if (other_number < number) other->yield_to(*link);
      if (other_number > number) link->yield_to(*other);
    }
  }
  read_ahead_.push_back({std::move(parts), link});
  return link.get();
}

/// Reads ahead until a message of a link that has hung up is at hand, or it is certain that none is left.
bool Inbox::has_more(const Link& link) {
  const auto is_its = [&](const Arrival& arrival) { return arrival.connection.get() == &link; };
  if (std::ranges::any_of(read_ahead_, is_its)) return true;
  // Connections take turns. So if another has two turns with none of this link's between, this one has nothing queued.
  for (std::set<const Link*> had_turn;;) {
    const bool has_queued_all = link.is_read_to_its_end();
    const Link* from = read_one();
    if (!from || from == &link) return from != nullptr;
    if (has_queued_all && !had_turn.insert(from).second) return false;
  }
}

/// A link that hung up before the last silence began has nothing left. This spares the next message the wait for that.
void Inbox::close_silent_links() {
  std::erase_if(open_, [](const auto& entry) {
    Link& link = *entry.second;
    if (std::exchange(link.had_hung_up_at_last_silence, link.has_hung_up())) link.close();
    return !link.is_open();
  });
}

}  // namespace conestream
