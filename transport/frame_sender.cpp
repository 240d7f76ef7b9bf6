#include "transport/frame_sender.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <zmq.hpp>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "transport/wire_format.hpp"

namespace conestream {
namespace {

constexpr int kQueuedMessages = 8;
constexpr int kPollMs = 100;
constexpr int kStallMs = 600'000;  // A service on a small CPU may spend minutes on the scan before.
constexpr std::chrono::milliseconds kCatchUp(50);

/// Follows the connection, which ZeroMQ would otherwise replace in silence, dropping what was on its way.
class ConnectionWatch : public zmq::monitor_t {
 public:
  bool established = false, lost = false;
  int descriptor = -1;  ///< Borrowed from ZeroMQ.

  void catch_up(int wait_ms) {
    try {
      while (check_event(wait_ms)) wait_ms = 0;
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }

 private:
  void on_event_connected(const zmq_event_t& event, const char*) override { descriptor = event.value; }
  void on_event_handshake_succeeded(const zmq_event_t&, const char*) override { established = true; }
  void on_event_disconnected(const zmq_event_t&, const char*) override { lost = established; }
};

zmq::message_t share_pixels(const Frame& frame) {
  return {const_cast<void*>(frame.pixels.get()), frame.bytes(),
          [](void*, void* owner) { delete static_cast<Frame*>(owner); }, new Frame(frame)};
}

}  // namespace

class FrameSender::Link {
 public:
  Link(const std::string& endpoint, double wait_s) : endpoint_(endpoint) {
    push_.set(zmq::sockopt::sndhwm, kQueuedMessages);
    push_.set(zmq::sockopt::sndtimeo, kPollMs);
    push_.set(zmq::sockopt::immediate, true);
    push_.set(zmq::sockopt::linger, 0);
    watch_->init(push_, "inproc://watch", ZMQ_EVENT_CONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED);
    try {
      push_.connect(endpoint);
    } catch (const zmq::error_t& error) {
      throw InputError("cannot send to '{}': {} (an endpoint looks like tcp://127.0.0.1:5555)", endpoint, error.what());
    }
    for (const Stopwatch waiting; !watch_->established; watch_->catch_up(kPollMs)) {
      if (waiting.milliseconds() > 1000 * wait_s) {
        throw Error("no service answered at {} within {:g} s: is `conestream serve` listening there?", endpoint,
                    wait_s);
      }
    }
    connection_ = fcntl(watch_->descriptor, F_DUPFD_CLOEXEC, 0);
  }

  ~Link() { close(connection_); }

  void send(zmq::message_t part, zmq::send_flags flags) {
    for (const Stopwatch waiting;;) {
      watch_->catch_up(0);
      if (watch_->lost) throw lost();
      if (waiting.milliseconds() > kStallMs) throw stalled();
      if (zmq_msg_send(part.handle(), push_.handle(), static_cast<int>(flags)) >= 0) return;
      if (errno != EAGAIN && errno != EINTR) throw zmq::error_t();
    }
  }

  /// PUSH has no acknowledgement, but the stream below it has: the other side hangs up cleanly only after it has read
  /// to the end. So this keeps the connection past ZeroMQ's close, ends its own half, and waits for that.
  void finish() {
    watch_->catch_up(0);
    if (watch_->lost) throw lost();
    watch_.reset();
    push_.set(zmq::sockopt::linger, kStallMs);
    push_.close();
    const Stopwatch flushing;
    context_.close();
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
  Error lost() const { return Error("the service at {} hung up before it had the whole scan", endpoint_); }
  Error stalled() const { return Error("the service at {} took nothing for {} s", endpoint_, kStallMs / 1000); }

  std::string endpoint_;
  zmq::context_t context_;
  zmq::socket_t push_{context_, zmq::socket_type::push};
  std::unique_ptr<ConnectionWatch> watch_ = std::make_unique<ConnectionWatch>();
  int connection_ = -1;
};

FrameSender::FrameSender(const std::string& endpoint, double wait_s, std::optional<double> frames_per_s)
    : link_(std::make_unique<Link>(endpoint, wait_s)), frames_per_s_(frames_per_s) {}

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
