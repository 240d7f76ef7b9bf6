#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "pipeline/service/scan_service.hpp"

namespace conestream {

/// A bound ZeroMQ PULL socket. It queues few messages, so a sender that is too fast is slowed and loses nothing.
class FrameReceiver {
 public:
  /// Throws an InputError if it cannot bind. ZeroMQ drops the connection of a sender whose part is larger than both
  /// `largest_frame_bytes` and 64 MiB.
  FrameReceiver(const std::string& endpoint, std::size_t largest_frame_bytes);
  ~FrameReceiver();

  /// As bound, so with the port that a wildcard was given.
  std::string endpoint() const;

  /// Feeds the service until `stopping` says so, then takes what has already arrived and shuts the service down.
  void run(ScanService& service, const std::function<bool()>& stopping);

 private:
  /// Returns false if no message came for a moment.
  bool pass_on_message(ScanService& service);

  struct Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace conestream
