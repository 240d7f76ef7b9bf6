#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "service/scans/origin.hpp"
#include "transport/dialects/json_header.hpp"

namespace conestream {

/// The messages of one socket, each with its connection.
///
/// ZeroMQ hides connections, except that it stamps each message with a user id from the handshake, which a
/// GuardedSocket makes unique, and with a file descriptor. It also deals out the connections' messages in turn, even
/// those of a sender that hung up long ago. The inbox gives all that such a sender left before anything else, so a
/// connection reads as closed only once nothing more can come from it.
class Inbox {
 public:
  using Parts = std::vector<WirePart>;

  /// `receive` returns no parts if no message came for a moment.
  explicit Inbox(std::function<Parts()> receive) : receive_(std::move(receive)) {}

  struct Arrival {
    Parts parts;  ///< Empty if no message came for a moment.
    std::shared_ptr<const Connection> connection;
  };
  Arrival next();

 private:
  class Link;

  /// Queues a message, and returns its link. Returns null if none came.
  const Link* read_one();
  const Link* oldest_leaving_link();
  bool has_more(const Link& link);
  void close_silent_links();

  std::function<Parts()> receive_;
  std::map<std::uint64_t, std::shared_ptr<Link>> open_;  ///< Oldest first.
  std::deque<Arrival> read_ahead_;
};

}  // namespace conestream
