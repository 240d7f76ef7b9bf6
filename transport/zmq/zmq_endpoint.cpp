#include "transport/zmq/zmq_endpoint.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "sender/endpoint.h"
#include "transport/sockets/descriptor.hpp"
#include "transport/sockets/network.hpp"

namespace conestream {
namespace {

constexpr std::string_view kTcp = "tcp://", kIpc = "ipc://";

bool is_port(std::string_view text) {
  const bool digits = text.find_first_not_of("0123456789") == std::string_view::npos;
  return text == "*" || (digits && parse_number(text).value_or(-1) >= 0 && parse_number(text) <= UINT16_MAX);
}

bool someone_listens_at(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  return connect(probe.number(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 || errno != ECONNREFUSED;
}

}  // namespace

ZmqEndpoint::ZmqEndpoint(const std::string& text) : text_(text) {
  if (text.starts_with(kIpc) && text.size() > kIpc.size()) return;
  if (const std::size_t colon = text.rfind(':'); text.starts_with(kTcp) && colon > kTcp.size()) {
    host_ = text.substr(kTcp.size(), colon - kTcp.size());
    port_ = text.substr(colon + 1);
  }
  if (!is_port(port_)) throw InputError("{} is no endpoint like tcp://127.0.0.1:5555 or ipc://PATH", in_quotes(text));
  if (lower_case(host_) == "localhost") host_ = "127.0.0.1";  // ZeroMQ looks up no names when it binds.
  text_ = fmt::format("{}{}:{}", kTcp, host_, port_);
}

bool ZmqEndpoint::is_local() const {
  return is_ipc() || is_loopback(is_ipv6() ? host_.substr(1, host_.size() - 2) : host_);
}

ZmqEndpoint ZmqEndpoint::usual_request_endpoint() const {
  std::string requests(cs_usual_requests(nullptr, 0, text_.c_str()), '\0');
  cs_usual_requests(requests.data(), requests.size() + 1, text_.c_str());
  return ZmqEndpoint(requests);
}

void ZmqEndpoint::check_path_is_free() const {
  if (!is_ipc()) return;
  const std::string path = text_.substr(kIpc.size());
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, ignored);
  if (exists(status) && (!is_socket(status) || someone_listens_at(path))) {
    throw InputError("cannot listen on '{}': the path is in use", text_);
  }
}

}  // namespace conestream
