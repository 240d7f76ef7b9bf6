#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "pipeline/service/message.hpp"

namespace conestream {

/// A scanner's end of the service's socket. Every failure to deliver is an Error.
class FrameSender {
 public:
  /// Waits up to `wait_s` for a service to answer. Where `frames_per_s` is given, frames leave at that pace.
  FrameSender(const std::string& endpoint, double wait_s, std::optional<double> frames_per_s = {});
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
