#pragma once

#include <memory>
#include <string>

#include "tests/support/service_bench.hpp"

namespace conestream::test {

struct FakeConnection : Connection {
  bool is_up = true;
  bool is_open() const override { return is_up; }
};

/// One sender, with a connection of its own.
class Sender {
 public:
  explicit Sender(ServiceBench& bench, std::string token = "") : bench_(&bench), token_(std::move(token)) {}

  void send(const Message& message) const { bench_->service.receive(message, {token_, connection_}); }
  /// The patient lies feet first, which the configuration does not say.
  void start(const std::string& scan, const std::string& patient_id) const {
    send(StartMessage{.scan = scan, .patient_position = "FFS", .record = {.patient_id = patient_id}, .token = token_});
  }
  void views(const std::string& scan, const Simulator& scanner, int first = 0, int last = kViews) const {
    for (int view = first; view < last; ++view)
      send(FrameMessage{.scan = scan, .index = view, .frame = scanner.frame(view)});
  }
  void end(const std::string& scan) const { send(EndMessage{scan}); }

  void hang_up() const { connection_->is_up = false; }
  void reconnect() {
    hang_up();
    connection_ = std::make_shared<FakeConnection>();
  }
  void use_token(std::string token) { token_ = std::move(token); }

 private:
  ServiceBench* bench_;
  std::string token_;
  std::shared_ptr<FakeConnection> connection_ = std::make_shared<FakeConnection>();
};

}  // namespace conestream::test
