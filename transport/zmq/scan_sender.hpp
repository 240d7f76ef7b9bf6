#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/scan/message.hpp"
#include "transport/zmq/keys.hpp"

struct conestream_sender;

namespace conestream {

struct ClientKeys {
  KeyPair own;
  std::string service;
};

struct SenderSettings {
  std::string endpoint;
  std::optional<std::string> requests;  ///< By default the usual endpoint, if anything is there. Or "off".
  double wait_s = 10;                   ///< For a service to answer, or to come back.
  std::optional<double> frames_per_s;
  std::optional<ClientKeys> keys;
};

/// From the service's report.
struct ScanOutcome {
  std::string id, status;
};

/// Sends one scan through the C library in sender/, and waits for as long as the service is merely busy.
/// Every failure to deliver is an Error, and so is a failed scan.
class ScanSender {
 public:
  /// Returns once the service has the start. `on_progress` gets the number of views that it has received.
  ScanSender(SenderSettings settings, const StartMessage& start, std::function<void(int)> on_progress);

  /// The pixels are not copied, and are kept for resending. The scan's name is the start's.
  void send(const FrameMessage& message);

  /// Returns once the scan is written or, with nothing, once a receiver that answers no requests has read it all.
  std::optional<ScanOutcome> finish();

  std::int64_t frames_resent() const;

 private:
  int begin(const StartMessage& start);
  int persist(int (*call)(conestream_sender*, int));
  void check(int status);
  void keep_pace();
  void show_progress();

  SenderSettings settings_;
  std::function<void(int)> on_progress_;
  std::unique_ptr<conestream_sender, void (*)(conestream_sender*)> sender_;
  std::chrono::steady_clock::time_point next_frame_;
  std::int64_t interruptions_told_ = 0, recoveries_told_ = 0;
  bool refusal_is_told_ = false;
};

}  // namespace conestream
