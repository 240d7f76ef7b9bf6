#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "service/scan_service.hpp"
#include "transport/dialects/dialect.hpp"
#include "transport/zmq/access.hpp"
#include "transport/zmq/inbox.hpp"

namespace conestream {

class GuardedSocket;

struct ReceiverSettings {
  std::string endpoint;
  bool connects = false;    ///< In place of binding.
  bool subscribes = false;  ///< SUB in place of PULL.
  DialectSettings dialect;
  Access access;
};

/// The socket for frames. PULL queues few messages, so a sender that is too fast is slowed and loses nothing.
class FrameReceiver {
 public:
  /// Throws an InputError if the settings are unsafe or contradictory, or the endpoint cannot be had.
  FrameReceiver(const ReceiverSettings& settings, const std::vector<Setup>& setups);
  ~FrameReceiver();

  /// As bound, so with the port that a wildcard was given.
  const std::string& endpoint() const;

  const Receipts& receipts() const { return receipts_; }

  /// Feeds the service until `stopping` says so, then takes what has already arrived and shuts the service down.
  void run(ScanService& service, const std::function<bool()>& stopping);

 private:
  /// Returns false if no message came for a moment.
  bool pass_on_message();
  Origin origin() const { return dialect_->origin(connection_); }

  ScanService* service_ = nullptr;
  Receipts receipts_;
  Inbox inbox_;
  std::shared_ptr<const Connection> connection_;  ///< That of the last message.
  std::unique_ptr<Dialect> dialect_;
  std::unique_ptr<GuardedSocket> socket_;
  ScanService::Clock::time_point last_message_ = ScanService::Clock::now();
};

}  // namespace conestream
