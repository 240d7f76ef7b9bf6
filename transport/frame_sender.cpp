#include "transport/frame_sender.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "transport/sockets/client_socket.hpp"
#include "transport/wire_format.hpp"

namespace conestream {
namespace {

constexpr int kMostFailedHandshakes = 3;
constexpr int kStallMs = 600'000;  // A service on a small CPU may spend minutes on the scan before.
constexpr std::chrono::milliseconds kCatchUp(50);

zmq::message_t share_pixels(const Frame& frame) {
  return {const_cast<void*>(frame.pixels.get()), frame.bytes(),
          [](void*, void* owner) { delete static_cast<Frame*>(owner); }, new Frame(frame)};
}

}  // namespace

class FrameSender::Link {
 public:
  explicit Link(const SenderSettings& settings)
      : endpoint_(settings.endpoint), push_(zmq::socket_type::push, ZmqEndpoint(endpoint_), settings.keys) {
    ConnectionWatch& watch = *push_.watch;
    for (const Stopwatch waiting; !watch.established && !watch.lost; watch.catch_up(ClientSocket::kPollMs)) {
      const bool out_of_time = waiting.milliseconds() > 1000 * settings.wait_s;
      if (watch.failed_handshakes > 0 && (out_of_time || watch.failed_handshakes >= kMostFailedHandshakes)) {
        throw Error(
            "{} refused the connection: check --key and --service-key, and the service's --client-key and --allow",
            endpoint_);
      }
      if (out_of_time) {
        throw Error("no service answered at {} within {:g} s: is `conestream serve` listening there?", endpoint_,
                    settings.wait_s);
      }
    }
    connection_ = fcntl(watch.descriptor, F_DUPFD_CLOEXEC, 0);
  }

  ~Link() { close(connection_); }

  void send(zmq::message_t part, zmq::send_flags flags) {
    for (const Stopwatch waiting;;) {
      push_.watch->catch_up();
      if (push_.watch->lost) throw lost();
      if (waiting.milliseconds() > kStallMs) throw stalled();
      if (zmq_msg_send(part.handle(), push_.socket.handle(), static_cast<int>(flags)) >= 0) return;
      if (errno != EAGAIN && errno != EINTR) throw zmq::error_t();
    }
  }

  /// PUSH has no acknowledgement, but the stream below it has: the other side hangs up cleanly only after it has read
  /// to the end. So this keeps the connection past ZeroMQ's close, ends its own half, and waits for that.
  void finish() {
    push_.watch->catch_up();
    if (push_.watch->lost) throw lost();
    push_.watch.reset();
    push_.socket.set(zmq::sockopt::linger, kStallMs);
    push_.socket.close();
    const Stopwatch flushing;
    push_.context.close();
    if (flushing.milliseconds() >= kStallMs) throw stalled();
    if (shutdown(connection_, SHUT_WR) != 0) throw lost();
    for (pollfd readable{connection_, POLLIN, 0};;) {
      if (poll(&readable, 1, kStallMs) == 0) throw stalled();
      char ignored[256];
      const ssize_t count = read(connection_, ignored, sizeof ignored);
      if (count == 0) return;
      if (count < 0 && errno != EAGAIN && errno != EINTR) throw lost();
    }
  }

 private:
  ConnectionLost lost() const {
    return ConnectionLost("the service at {} hung up before it had the whole scan", endpoint_);
  }
  Error stalled() const { return Error("the service at {} took nothing for {} s", endpoint_, kStallMs / 1000); }

  std::string endpoint_;
  ClientSocket push_;
  int connection_ = -1;
};

FrameSender::FrameSender(const SenderSettings& settings)
    : link_(std::make_unique<Link>(settings)), frames_per_s_(settings.frames_per_s) {}

FrameSender::~FrameSender() = default;

void FrameSender::send(const Message& message) {
  const auto* given = std::get_if<FrameMessage>(&message);
  if (!given) return link_->send(zmq::message_t(encode_header(message)), zmq::send_flags::none);
  FrameMessage sent = *given;
  sent.frame = in_wire_type(sent.frame);
  keep_pace();
  link_->send(zmq::message_t(encode_header(sent)), zmq::send_flags::sndmore);
  link_->send(share_pixels(sent.frame), zmq::send_flags::none);
}

/// Frames keep to a timetable, so small delays do not add up. After a long one it restarts, with no burst.
void FrameSender::keep_pace() {
  if (!frames_per_s_) return;
  using namespace std::chrono;
  if (const auto now = steady_clock::now(); now > next_frame_ + kCatchUp) next_frame_ = now;
  std::this_thread::sleep_until(next_frame_);
  next_frame_ += duration_cast<steady_clock::duration>(duration<double>(1 / *frames_per_s_));
}

void FrameSender::finish() { link_->finish(); }

}  // namespace conestream
