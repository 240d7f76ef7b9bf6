#include "tools/link_options.hpp"

#include <climits>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/support/text.hpp"
#include "transport/dialects/wire_format.hpp"

namespace conestream {

void LinkOptions::add_to(Command command) {
  command.option("--connect", &connect_, "Connect to a sender that binds, in place of --listen").shown_as("ENDPOINT");
  command.option("--subscribe", &subscribe_, "Use a SUB socket, for a sender that publishes");
  command.option("--dialect", &dialect_.name, "What the sender speaks").one_of(DialectSettings::kNames).shown_as("");
  command.option("--first-frame", &dialect_.first_frame, "For adzmq and recastx: the frame number at the first view 0")
      .between(0, INT_MAX)
      .shown_as("N");
  command.option("--angle-attribute", &dialect_.angle_attribute, "For adzmq: the attribute with the angle in degrees")
      .shown_as("NAME");
  command.option("--requests", &requests_, "Where to answer senders' requests; by default on this machine alone")
      .shown_as("ENDPOINT|off");
  command.option("--key", &key_, "The service's .key_secret file, which turns CURVE on").shown_as("FILE");
  command.option("--client-key", &client_keys_, "A sender's .key file, or a folder of them").shown_as("PATH");
  command.option("--allow", &allowed_, "An address or a network that may talk to the ZeroMQ sockets")
      .shown_as("ADDRESS[/BITS]");
}

Access LinkOptions::access(const LocalUsers& users) const {
  if (key_.has_value() == client_keys_.empty()) throw InputError("CURVE needs both --key and --client-key");
  Access access{.users = users};
  if (key_) access.key = read_key_pair(*key_);
  for (const std::filesystem::path& path : client_keys_) {
    for (std::string& key : read_public_keys(path)) access.client_keys.push_back(std::move(key));
  }
  for (const std::string& list : allowed_) {
    for (const std::string_view entry : words_of(list, ", ")) {
      access.networks.push_back(Network::parse(std::string(entry)));
    }
  }
  return access;
}

ReceiverSettings LinkOptions::receiver_settings(const std::string& listen, const LocalUsers& users) const {
  if (connect_ && listen != kDefaultEndpoint) throw InputError("give --listen or --connect, not both");
  ReceiverSettings settings{connect_.value_or(listen), connect_.has_value(), subscribe_, dialect_, access(users)};
  if (settings.access.key && dialect_.name != DialectSettings::kOwn) {
    if (allowed_.empty()) throw InputError("{} senders cannot do CURVE, so their frames need --allow", dialect_.name);
    settings.access.key.reset();
  }
  return settings;
}

std::unique_ptr<RequestServer> LinkOptions::request_server(const std::string& frames, const LocalUsers& users) const {
  if (requests_ == "off") return nullptr;
  if (requests_) return std::make_unique<RequestServer>(ZmqEndpoint(*requests_), access(users));
  if (connect_) return nullptr;  // The usual endpoint is named after one that is ours.
  try {
    return std::make_unique<RequestServer>(ZmqEndpoint(frames).usual_request_endpoint(), access(users));
  } catch (const InputError& error) {
    // Whoever holds the name would answer the senders in our place.
    throw InputError("{}. Senders ask there what has arrived: free it, or give --requests ENDPOINT or off",
                     error.what());
  }
}

}  // namespace conestream
