#pragma once

#include <netinet/in.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "transport/igtl_server.hpp"
#include "transport/sockets/tcp_connection.hpp"

namespace conestream {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

/// The addresses that share their first bits. IPv4 is held as IPv6 maps it.
struct Network {
  in6_addr address{};
  int bits = 128;

  /// An address, or one with a slash and a number of bits. Throws an InputError.
  static Network parse(const std::string& text);

  bool contains(const in6_addr& other) const;
};

struct Peer {
  Descriptor socket;  ///< Never blocks.
  std::string address;
};

/// The listening socket, and who may come through it.
class IgtlListener {
 public:
  explicit IgtlListener(const IgtlSettings& settings);

  int descriptor() const { return socket_.number(); }
  int port() const { return port_; }

  /// Never blocks. Hangs up on a caller who is not allowed.
  std::optional<Peer> accept();

 private:
  std::string objection(const TcpConnection& connection) const;

  std::vector<Network> allowed_;
  LocalUsers users_;
  Descriptor socket_;
  int port_ = 0;
  std::string last_refusal_;
};

}  // namespace conestream
