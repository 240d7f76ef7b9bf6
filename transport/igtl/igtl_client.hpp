#pragma once

#include <poll.h>

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/support/stopwatch.hpp"
#include "transport/igtl/igtl_listener.hpp"
#include "transport/igtl/parcel.hpp"

namespace conestream {

/// One connection, and what is due to it. Nothing here blocks.
class IgtlClient {
 public:
  /// `overlays` are what it may still show from an earlier connection.
  IgtlClient(Peer peer, const Overlays& overlays);

  /// Takes the place of waiting parcels that it makes stale. Too many waiting volumes end the connection.
  void post(const Parcel& parcel);

  /// What to wait for before exchange().
  pollfd interest() const;

  /// Sends as much as the socket takes, and drops what the client says.
  void exchange();

  bool is_admitted() const { return is_admitted_; }
  bool is_idle() const { return sending_.empty() && waiting_.empty(); }
  bool has_ended() const { return has_ended_; }

 private:
  void receive();
  void send();
  void end(std::string_view cause);

  Peer peer_;
  Overlays overlays_;
  std::deque<Parcel> waiting_;
  std::deque<std::shared_ptr<IgtlMessage>> sending_;
  std::size_t sent_ = 0;  ///< Bytes of the first of `sending_`.
  Stopwatch age_, since_progress_;
  bool has_spoken_ = false, is_admitted_ = false, has_ended_ = false;
};

}  // namespace conestream
