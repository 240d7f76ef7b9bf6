#pragma once

#include <stdint.h>
#include <zmq.h>

#include "text.h"

enum { cs_key_size = 41 };

/// In Z85. They are empty without CURVE.
typedef struct {
  char own_public[cs_key_size], own_secret[cs_key_size], service[cs_key_size];
} Keys;

/// One socket to the service. ZeroMQ would replace a broken connection in silence, dropping what was on its way, so
/// here each connection has a socket of its own.
typedef struct {
  Text endpoint;
  int type;
  int queued_messages;  ///< 0 for any number.
  const Keys* keys;

  void *context, *socket, *events;  ///< NULL between attempts.
  int descriptor;                   ///< Borrowed from ZeroMQ, or -1 while nobody has picked up.
  int64_t next_attempt_ms;
  bool established, was_ever_established;
  int failures, failed_handshakes;  ///< Since it was last established.
  int error;                        ///< Why ZeroMQ would not even try.
} Link;

/// Connects if it is time to, and reads what has happened. Returns true if an established connection broke.
bool cs_link_update(Link* link, int64_t now_ms);

/// Whether the other machine has stopped answering, as when a cable is pulled. The system of a slow or stopped service
/// still answers.
bool cs_link_is_silent(const Link* link);

/// Drops whatever is not sent yet. The next update connects again.
void cs_link_close(Link* link);

/// This and the next never wait. Without `body` the message has one part, and otherwise ZeroMQ shares its bytes.
bool cs_link_send(Link* link, const Text* header, zmq_msg_t* body);
/// Keeps the second part alone.
bool cs_link_receive(Link* link, Text* body);

/// Closes the link, and returns whether the other side has read everything within the time.
bool cs_link_hang_up(Link* link, int64_t now_ms, int timeout_ms);

/// A steady clock, which is ZeroMQ's because C has none.
typedef struct {
  void* stopwatch;
  unsigned long last_us;
  int64_t total_us;
} Clock;

int64_t cs_clock_ms(Clock* clock);
void cs_clock_stop(Clock* clock);
