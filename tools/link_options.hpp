#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/command.hpp"
#include "transport/zmq/frame_receiver.hpp"
#include "transport/zmq/request_server.hpp"

namespace conestream {

/// How the service's ZeroMQ sockets reach senders, and who may be one.
class LinkOptions {
 public:
  void add_to(Command command);

  /// These throw an InputError for options that contradict each other.
  ReceiverSettings receiver_settings(const std::string& listen, const LocalUsers& users) const;
  /// Null if there is to be none. `frames` is the endpoint as bound.
  std::unique_ptr<RequestServer> request_server(const std::string& frames, const LocalUsers& users) const;

  const std::string& dialect() const { return dialect_.name; }

 private:
  Access access(const LocalUsers& users) const;

  std::optional<std::string> connect_, requests_;
  bool subscribe_ = false;
  DialectSettings dialect_;
  std::optional<std::filesystem::path> key_;
  std::vector<std::filesystem::path> client_keys_;
  std::vector<std::string> allowed_;
};

}  // namespace conestream
