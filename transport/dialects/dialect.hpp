#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/scan/message.hpp"
#include "core/setup.hpp"
#include "service/scans/origin.hpp"
#include "transport/dialects/json_header.hpp"
#include "transport/zmq/receipts.hpp"

namespace conestream {

using MessageSink = std::function<void(const Message&)>;

/// Turns one kind of sender's bytes into the service's messages, which it hands to its sink.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Throws an InputError that says what is wrong, and is then as it was before.
  virtual void decode(std::span<const WirePart> parts) = 0;

  /// That of the last message, even if it was refused.
  virtual Ticket ticket() const { return {}; }

  /// Whose the last message was. A detector's dialect cuts all that it hears into scans by itself, so it names nobody.
  virtual Origin origin(const std::shared_ptr<const Connection>& /*connection*/) const { return {}; }

  /// Says that the socket has been empty for this long. Infinity means that nothing more will come.
  virtual void hear_silence(double /*seconds*/) {}

  /// Shows the projections of the scan that a restarted service has taken up again.
  virtual void resume(std::span<const FrameMessage> /*held*/) {}
};

struct DialectSettings {
  static constexpr const char* kOwn = "conestream";
  static inline const std::vector<std::string> kNames = {kOwn, "adzmq", "recastx", "dectris"};

  std::string name = kOwn;
  std::optional<int> first_frame;  ///< The counter at view 0 of the first scan.
  std::optional<std::string> angle_attribute;
  std::filesystem::path state_folder;  ///< For what a dialect must know after a restart. Empty if nothing is resumed.
};

/// Throws an InputError if the settings contradict each other or the protocols.
std::unique_ptr<Dialect> make_dialect(const DialectSettings& settings, const std::vector<Setup>& setups,
                                      MessageSink sink);

}  // namespace conestream
