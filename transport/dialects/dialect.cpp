#include "transport/dialects/dialect.hpp"

#include <utility>

#include "core/error.hpp"
#include "transport/dialects/adzmq.hpp"
#include "transport/dialects/dectris.hpp"
#include "transport/dialects/recastx.hpp"
#include "transport/dialects/wire_format.hpp"

namespace conestream {
namespace {

class OwnDialect : public Dialect {
 public:
  explicit OwnDialect(MessageSink sink) : sink_(std::move(sink)) {}

  void decode(std::span<const WirePart> parts) override {
    ticket_ = {};
    const JsonHeader header = header_of(parts);
    ticket_ = ticket_of(header);
    sink_(decode_message(header, parts));
  }

  Ticket ticket() const override { return ticket_; }
  Origin origin(const std::shared_ptr<const Connection>& connection) const override {
    return {ticket_.token, connection};
  }

 private:
  MessageSink sink_;
  Ticket ticket_;
};

}  // namespace

std::unique_ptr<Dialect> make_dialect(const DialectSettings& settings, const std::vector<Setup>& setups,
                                      MessageSink sink) {
  const bool counts_frames = settings.name == "adzmq" || settings.name == "recastx";
  if (settings.angle_attribute && settings.name != "adzmq") throw InputError("--angle-attribute needs --dialect adzmq");
  if (settings.first_frame && !counts_frames) throw InputError("--first-frame needs --dialect adzmq or recastx");
  if (settings.first_frame && settings.angle_attribute) {
    throw InputError("--first-frame and --angle-attribute both say where a scan begins: give one of them");
  }
  if (counts_frames && setups.size() > 1) {
    throw InputError("a sender of the dialect {} cannot name a protocol, so give one CONFIG", settings.name);
  }
  for (const Setup& setup : setups) {
    const bool lacks_flat = setup.detector.values == Values::intensity && setup.detector.flat_field.flat.empty();
    if (lacks_flat && (settings.name == "adzmq" || settings.name == "dectris")) {
      throw InputError("the dialect {} has no flats, so protocol '{}' needs detector.flat", settings.name,
                       setup.protocol);
    }
  }
  if (settings.name == "adzmq") return adzmq_dialect(settings, setups.front(), std::move(sink));
  if (settings.name == "recastx") return recastx_dialect(settings, setups.front(), std::move(sink));
  if (settings.name == "dectris") return dectris_dialect(settings, setups, std::move(sink));
  return std::make_unique<OwnDialect>(std::move(sink));
}

}  // namespace conestream
