#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "core/error.hpp"
#include "pipeline/service/message.hpp"
#include "transport/sockets/access.hpp"

namespace conestream {

struct SenderSettings {
  std::string endpoint;
  double wait_s = 10;  ///< For a service to answer.
  std::optional<double> frames_per_s;
  std::optional<ClientKeys> keys;
};

/// What was on its way may be lost, and the service may come back.
class ConnectionLost : public Error {
 public:
  using Error::Error;
};

/// A scanner's end of the service's socket. Every failure to deliver is an Error.
class FrameSender {
 public:
  /// Waits until it is connected.
  explicit FrameSender(const SenderSettings& settings);
  ~FrameSender();

  /// Waits while the service is busy. A frame's pixels are not copied.
  void send(const Message& message);

  /// Returns once the service has read everything. Nothing can be sent afterwards.
  void finish();

 private:
  void keep_pace();

  class Link;
  std::unique_ptr<Link> link_;
  std::optional<double> frames_per_s_;
  std::chrono::steady_clock::time_point next_frame_;
};

}  // namespace conestream
