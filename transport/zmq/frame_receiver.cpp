#include "transport/zmq/frame_receiver.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/support/stopwatch.hpp"
#include "transport/zmq/guarded_socket.hpp"

namespace conestream {
namespace {

constexpr std::size_t kQueuedMessages = 16;
// A publisher cannot be slowed, so a subscriber queues what it can.
constexpr std::size_t kSubscribedBytes = 1 << 30, kMostSubscribedMessages = 1000;
constexpr std::size_t kLeastPartLimit = 64 << 20;  // So that a frame of the wrong size gets a reason, not a hang-up.
constexpr std::size_t kBytesPerPixel = 16;         // A DECTRIS start has two 32-bit tables for each of two channels.
constexpr double kDrainMs = 2000;

SocketPlan plan_of(const ReceiverSettings& settings, const std::vector<Setup>& setups) {
  std::size_t pixels = 1;
  for (const Setup& setup : setups) {
    pixels = std::max(pixels, static_cast<std::size_t>(setup.detector.columns) * setup.detector.rows);
  }
  const std::size_t subscribed =
      std::clamp(kSubscribedBytes / (pixels * sizeof(float)), kQueuedMessages, kMostSubscribedMessages);
  const bool foreign = settings.dialect.name != DialectSettings::kOwn;
  const std::size_t part = foreign ? pixels * kBytesPerPixel + (1 << 20) : pixels * sizeof(double);
  return {.type = settings.subscribes ? zmq::socket_type::sub : zmq::socket_type::pull,
          .endpoint = ZmqEndpoint(settings.endpoint),
          .connects = settings.connects,
          .access = settings.access,
          .largest_part = std::max(part, kLeastPartLimit),
          .queued_messages = static_cast<int>(settings.subscribes ? subscribed : kQueuedMessages)};
}

}  // namespace

FrameReceiver::FrameReceiver(const ReceiverSettings& settings, const std::vector<Setup>& setups)
    : inbox_([this] { return socket_->receive(); }),
      dialect_(make_dialect(settings.dialect, setups,
                            [this](const Message& message) { service_->receive(message, origin()); })),
      socket_(std::make_unique<GuardedSocket>(plan_of(settings, setups))) {}

FrameReceiver::~FrameReceiver() = default;

const std::string& FrameReceiver::endpoint() const { return socket_->endpoint(); }

bool FrameReceiver::pass_on_message() {
  const auto [parts, connection] = inbox_.next();
  if (parts.empty()) return false;
  last_message_ = ScanService::Clock::now();
  connection_ = connection;
  const std::uint64_t rejected_before = service_->rejections().count;
  try {
    dialect_->decode(parts);
  } catch (const InputError& error) {
    service_->reject(fmt::format("a message: {}", error.what()), origin());
  }
  if (const Ticket ticket = dialect_->ticket(); !ticket.token.empty() && ticket.receipt > 0) {
    const auto& [rejected, cause] = service_->rejections();
    receipts_.note(ticket, rejected > rejected_before ? std::optional(cause) : std::nullopt);
  }
  return true;
}

void FrameReceiver::run(ScanService& service, const std::function<bool()>& stopping) {
  service_ = &service;
  if (const std::span<const FrameMessage> held = service.open_frames(); !held.empty()) dialect_->resume(held);
  while (!stopping()) {
    const bool silent = !pass_on_message();
    // One time for both, so that the dialect has its say on an idle scan before the service ends it.
    const ScanService::Clock::time_point now = ScanService::Clock::now();
    if (silent) dialect_->hear_silence(std::chrono::duration<double>(now - last_message_).count());
    service.tick(now);
  }
  const Stopwatch draining;
  while (draining.milliseconds() < kDrainMs && pass_on_message()) continue;
  dialect_->hear_silence(INFINITY);
  service.shut_down();
}

}  // namespace conestream
