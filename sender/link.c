#ifndef _WIN32
#undef _POSIX_C_SOURCE           // NOLINT(clang-diagnostic-reserved-macro-identifier)
#define _POSIX_C_SOURCE 200809L  // NOLINT(clang-diagnostic-reserved-macro-identifier)
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

#ifdef __linux__
#include <linux/tcp.h>
#include <netinet/in.h>
#endif

#include <errno.h>
#include <string.h>

#include "link.h"

enum { retry_ms = 50, connect_ms = 5000, keep_alive_s = 2, keep_alive_probes = 9, largest_reply = 64 << 20 };

// A link counts as absent after the first of these silences, and is replaced after the second, as the service does.
enum { absent_ms = 3000, dead_ms = 20000 };

static bool set_number(void* socket, int option, int value) {
  return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool set_keys(void* socket, const Keys* keys) {
  return !*keys->service || (zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, keys->service, cs_key_size) == 0 &&
                             zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, keys->own_public, cs_key_size) == 0 &&
                             zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, keys->own_secret, cs_key_size) == 0);
}

static bool set_options(const Link* link) {
  const int options[][2] = {{ZMQ_LINGER, 0},
                            {ZMQ_RECONNECT_IVL, -1},
                            {ZMQ_SNDHWM, link->queued_messages},
                            {ZMQ_IPV6, strchr(cs_text_view(&link->endpoint), '[') != NULL},
                            // A service that loses power never hangs up.
                            {ZMQ_TCP_KEEPALIVE, 1},
                            {ZMQ_TCP_KEEPALIVE_IDLE, keep_alive_s},
                            {ZMQ_TCP_KEEPALIVE_INTVL, keep_alive_s},
                            {ZMQ_TCP_KEEPALIVE_CNT, keep_alive_probes}};
  for (size_t at = 0; at < sizeof options / sizeof *options; ++at) {
    if (!set_number(link->socket, options[at][0], options[at][1])) return false;
  }
  const int64_t largest = largest_reply;
  if (zmq_setsockopt(link->socket, ZMQ_MAXMSGSIZE, &largest, sizeof largest) != 0) return false;
  return set_keys(link->socket, link->keys);
}

static bool attempt(Link* link) {
  static const char watch[] = "inproc://watch";
  const int events = ZMQ_EVENT_CONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED;
  link->descriptor = -1;
  link->context = zmq_ctx_new();
  link->socket = zmq_socket(link->context, link->type);
  link->events = zmq_socket(link->context, ZMQ_PAIR);
  return link->socket && link->events && set_options(link) && zmq_socket_monitor(link->socket, watch, events) == 0 &&
         zmq_connect(link->events, watch) == 0 && zmq_connect(link->socket, cs_text_view(&link->endpoint)) == 0;
}

void cs_link_close(Link* link) {
  if (!link->context) return;
  // The watch goes first, for ZeroMQ's thread would wait for ever to tell a closed one of an event.
  zmq_socket_monitor(link->socket, NULL, 0);
  zmq_close(link->events);
  zmq_close(link->socket);
  while (zmq_ctx_term(link->context) != 0 && zmq_errno() == EINTR) continue;
  link->context = link->socket = link->events = NULL;
  link->established = false;
  link->next_attempt_ms = 0;
}

/// Returns 0 if there is none.
static int next_event(Link* link) {
  char bytes[6];
  while (zmq_recv(link->events, bytes, sizeof bytes, ZMQ_DONTWAIT) < 0) {
    if (zmq_errno() != EINTR) return 0;
  }
  uint16_t event;
  memcpy(&event, bytes, sizeof event);
  if (event == ZMQ_EVENT_CONNECTED) memcpy(&link->descriptor, bytes + sizeof event, sizeof link->descriptor);
  while (zmq_recv(link->events, bytes, 0, 0) < 0 && zmq_errno() == EINTR) continue;  // The endpoint.
  return event;
}

#ifdef __linux__

/// How long TCP has had no answer, if it has asked twice in vain. Otherwise 0. TCP_USER_TIMEOUT is no substitute: it
/// also ends a connection whose other side answers, but has no room.
static int64_t silence_ms(const Link* link) {
  struct tcp_info info = {0};
  socklen_t size = sizeof info;
  if (!link->established || getsockopt(link->descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return 0;
  return info.tcpi_retransmits >= 2 || info.tcpi_probes >= 2 ? info.tcpi_last_ack_recv : 0;
}

/// Otherwise the system would go on sending after the close, and old frames could arrive in the middle of a later scan.
static void discard_unsent(const Link* link) {
  const struct linger no_time = {.l_onoff = 1, .l_linger = 0};
  setsockopt(link->descriptor, SOL_SOCKET, SO_LINGER, &no_time, sizeof no_time);
}

#else

static int64_t silence_ms(const Link* link) {
  (void)link;
  return 0;
}

static void discard_unsent(const Link* link) { (void)link; }

#endif

bool cs_link_is_silent(const Link* link) { return silence_ms(link) >= absent_ms; }

static bool give_up(Link* link, int64_t now_ms) {
  const bool was_established = link->established;
  link->failures += !was_established;
  link->failed_handshakes = !was_established && link->descriptor >= 0 ? link->failed_handshakes + 1 : 0;
  cs_link_close(link);
  link->next_attempt_ms = now_ms + retry_ms;
  return was_established;
}

bool cs_link_update(Link* link, int64_t now_ms) {
  if (!link->context) {
    if (now_ms < link->next_attempt_ms) return false;
    do {
      cs_link_close(link);
      link->error = attempt(link) ? 0 : zmq_errno();
    } while (link->error == EINTR);
    link->next_attempt_ms = now_ms + connect_ms;
    if (link->error) return give_up(link, now_ms);
  }
  for (int event; (event = next_event(link)) != 0;) {
    if (event == ZMQ_EVENT_DISCONNECTED || event == ZMQ_EVENT_CLOSED) return give_up(link, now_ms);
    if (event != ZMQ_EVENT_HANDSHAKE_SUCCEEDED) continue;
    link->established = link->was_ever_established = true;
    link->failures = link->failed_handshakes = 0;
  }
  if (silence_ms(link) >= dead_ms) {
    discard_unsent(link);
    return give_up(link, now_ms);
  }
  // No event tells of an unknown host name, or of a machine that is switched off.
  return link->descriptor < 0 && now_ms >= link->next_attempt_ms && give_up(link, now_ms);
}

bool cs_link_send(Link* link, const Text* header, zmq_msg_t* body) {
  if (zmq_send(link->socket, header->bytes, header->size, ZMQ_DONTWAIT | (body ? ZMQ_SNDMORE : 0)) < 0) return false;
  if (!body) return true;
  zmq_msg_t shared;
  zmq_msg_init(&shared);
  zmq_msg_copy(&shared, body);
  int sent;
  do sent = zmq_msg_send(&shared, link->socket, ZMQ_DONTWAIT);
  while (sent < 0 && zmq_errno() == EINTR);
  zmq_msg_close(&shared);
  return sent >= 0;
}

bool cs_link_receive(Link* link, Text* body) {
  cs_text_clear(body);
  zmq_msg_t part;
  zmq_msg_init(&part);
  int parts = 0;
  for (bool more = true; more;) {
    if (zmq_msg_recv(&part, link->socket, ZMQ_DONTWAIT) < 0) {
      more = zmq_errno() == EINTR;
      continue;
    }
    if (++parts == 2) cs_text_append(body, zmq_msg_data(&part), zmq_msg_size(&part));
    more = zmq_msg_more(&part);
  }
  zmq_msg_close(&part);
  return parts > 0;
}

/// Returns whether ZeroMQ gave everything to the operating system in time.
static bool drain(Link* link, Clock* clock, int timeout_ms) {
  set_number(link->socket, ZMQ_LINGER, timeout_ms < 0 ? -1 : timeout_ms);
  cs_clock_ms(clock);
  cs_link_close(link);
  return timeout_ms < 0 || cs_clock_ms(clock) + 1 < timeout_ms;  // Its timer counts whole milliseconds.
}

#ifdef _WIN32

bool cs_link_hang_up(Link* link, int64_t now_ms, int timeout_ms) {
  Clock clock = {0};
  const bool done = !cs_link_update(link, now_ms) && drain(link, &clock, timeout_ms);
  cs_clock_stop(&clock);
  return done;
}

#else

static bool is_closed_cleanly(int connection, Clock* clock, int timeout_ms) {
  for (zmq_pollitem_t readable = {.fd = connection, .events = ZMQ_POLLIN};;) {
    char ignored[256];
    const ssize_t count = read(connection, ignored, sizeof ignored);
    if (count == 0) return true;
    if (count < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (timeout_ms >= 0 && cs_clock_ms(clock) >= timeout_ms) return false;
    zmq_poll(&readable, 1, retry_ms);
  }
}

/// PUSH has no acknowledgement, but the stream below it has: the other side hangs up cleanly only after it has read to
/// the end. So this keeps the connection past ZeroMQ's close, ends its own half, and waits for that.
bool cs_link_hang_up(Link* link, int64_t now_ms, int timeout_ms) {
  const int connection = fcntl(link->descriptor, F_DUPFD_CLOEXEC, 0);
  Clock clock = {0};
  // ZeroMQ tells of a break before it closes the descriptor, so with none told the copy is of the right one.
  const bool done = !cs_link_update(link, now_ms) && drain(link, &clock, timeout_ms) &&
                    shutdown(connection, SHUT_WR) == 0 && is_closed_cleanly(connection, &clock, timeout_ms);
  cs_clock_stop(&clock);
  if (connection >= 0) close(connection);
  return done;
}

#endif

/// The stopwatch wraps round after 71 minutes where a long has 32 bits, so this adds up differences.
int64_t cs_clock_ms(Clock* clock) {
  if (!clock->stopwatch) clock->stopwatch = zmq_stopwatch_start();
  const unsigned long now_us = zmq_stopwatch_intermediate(clock->stopwatch);
  clock->total_us += (int64_t)(now_us - clock->last_us);
  clock->last_us = now_us;
  return clock->total_us / 1000;
}

void cs_clock_stop(Clock* clock) {
  if (clock->stopwatch) zmq_stopwatch_stop(clock->stopwatch);
}
