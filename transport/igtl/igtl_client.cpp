#include "transport/igtl/igtl_client.hpp"

#include <sys/socket.h>

#include <array>
#include <utility>

#include "core/log.hpp"

namespace conestream {
namespace {

using enum Parcel::Kind;

/// A browser's request arrives well within this, and then it gets no byte at all.
constexpr double kSilenceMs = 200;
constexpr double kStallMs = 60'000;
constexpr std::size_t kMostWaitingBytes = std::size_t{1} << 30;

bool is_too_much(const std::deque<Parcel>& parcels) {
  std::size_t bytes = 0, volumes = 0;
  for (const Parcel& parcel : parcels) {
    if (parcel.kind == volume) ++volumes;
    for (const auto& message : parcel.messages) bytes += message->size();
  }
  return volumes > 1 && bytes > kMostWaitingBytes;
}

}  // namespace

IgtlClient::IgtlClient(Peer peer, const Overlays& overlays) : peer_(std::move(peer)), overlays_(overlays) {}

void IgtlClient::post(const Parcel& parcel) {
  std::erase_if(waiting_, [&](const Parcel& earlier) {
    if (parcel.kind == mask) return earlier.kind == mask && earlier.result == parcel.result;
    if (parcel.kind == refined) return false;
    // The next scan's volume does not wait for a refined one, which it would only wipe.
    return earlier.kind == preview || (earlier.kind == refined && parcel.kind != preview);
  });
  waiting_.push_back(parcel);
  if (is_too_much(waiting_)) end("fell too far behind, and was disconnected");
}

pollfd IgtlClient::interest() const {
  return {peer_.socket.number(), static_cast<short>(is_admitted_ && !is_idle() ? POLLIN | POLLOUT : POLLIN)};
}

void IgtlClient::exchange() {
  receive();
  if (has_ended_ || age_.milliseconds() < kSilenceMs) return;
  if (!std::exchange(is_admitted_, true)) logging::info("OpenIGTLink: {} connected", peer_.address);
  if (sending_.empty() && !waiting_.empty()) {
    const auto messages = overlays_.show(waiting_.front());
    sending_.assign(messages.begin(), messages.end());
    waiting_.pop_front();
    since_progress_ = {};
  }
  if (!sending_.empty()) send();
}

void IgtlClient::receive() {
  std::array<char, 16'384> bytes{};
  const ssize_t count = recv(peer_.socket.number(), bytes.data(), bytes.size(), 0);
  if (count == 0 || (count < 0 && !would_block())) end("left");
  // A header starts with the high byte of its version. No request of a browser starts with a zero.
  if (count > 0 && !std::exchange(has_spoken_, true) && bytes[0] != 0) end("speaks another protocol");
}

void IgtlClient::send() {
  const std::string_view bytes = sending_.front()->bytes_from(sent_);
  const ssize_t count = ::send(peer_.socket.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0) {
    if (!would_block()) end("left");
    if (since_progress_.milliseconds() > kStallMs) end("stalled, and was disconnected");
    return;
  }
  since_progress_ = {};
  sent_ += count;
  if (sent_ == sending_.front()->size()) {
    sending_.pop_front();
    sent_ = 0;
  }
}

void IgtlClient::end(std::string_view cause) {
  if (std::exchange(has_ended_, true) || !is_admitted_) return;
  logging::write(is_idle() ? logging::Level::info : logging::Level::warning,
                 fmt::format("OpenIGTLink: {} {}", peer_.address, cause));
}

}  // namespace conestream
