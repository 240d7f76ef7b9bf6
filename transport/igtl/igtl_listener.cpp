#include "transport/igtl/igtl_listener.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/support/text.hpp"

namespace conestream {
namespace {

std::vector<Network> allowed_networks(const IgtlSettings& settings) {
  std::vector<Network> networks;
  for (const std::string& list : settings.allowed) {
    for (const std::string_view entry : words_of(list, ", ")) networks.push_back(Network::parse(std::string(entry)));
  }
  if (networks.empty() && !is_loopback(settings.address)) {
    throw InputError(
        "sending patient images over OpenIGTLink on {}, beyond loopback, needs a list of allowed addresses",
        in_quotes(settings.address));
  }
  return networks;
}

}  // namespace

IgtlListener::IgtlListener(const IgtlSettings& settings)
    : allowed_(allowed_networks(settings)),
      users_(settings.users),
      socket_(settings.address, settings.port, "OpenIGTLink") {}

std::string IgtlListener::objection(const TcpConnection& connection) const {
  if (allowed_.empty()) return users_.objection(connection.peer_user(), "--igtl-allow");
  const auto holds_peer = [&](const Network& each) { return each.contains(connection.peer.address); };
  return std::ranges::any_of(allowed_, holds_peer) ? "" : "--igtl-allow does not name it";
}

std::optional<Peer> IgtlListener::accept() {
  std::optional<Descriptor> socket = socket_.accept();
  if (!socket) return std::nullopt;
  const TcpConnection connection = TcpConnection::of(socket->number());
  const std::string host = connection.peer.host();
  if (const std::string cause = objection(connection); !cause.empty()) {
    // Clients try again several times a second.
    const std::string refusal = fmt::format("OpenIGTLink: {} is not allowed to connect: {}", host, cause);
    if (std::exchange(last_refusal_, refusal) != refusal) logging::warning("{}", refusal);
    return std::nullopt;
  }
  return Peer{std::move(*socket), host};
}

}  // namespace conestream
