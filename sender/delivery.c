#include "delivery.h"

#include <errno.h>
#include <inttypes.h>

#include "endpoint.h"
#include "replies.h"

enum { most_failures = 5, longest_nap_ms = 25 };

int cs_fail(conestream_sender* sender, int status, const char* format, ...) {
  Text message = {0};  // An argument may be the message before.
  va_list arguments;
  va_start(arguments, format);
  cs_text_vprint(&message, format, arguments);
  va_end(arguments);
  cs_text_free(&sender->message);
  sender->message = message;
  return status;
}

static const char* name_of(const Link* link) { return cs_text_view(&link->endpoint); }

static bool is_under_way(const Scan* scan) { return scan->stage >= stage_started && !scan->is_over; }

static bool is_turned_away(const Link* link) { return link->failed_handshakes >= most_failures; }

/// A stranger's socket looks the same, and so does a tunnel with no service behind it.
static int turned_away(conestream_sender* sender, int status, const Link* link) {
  return cs_fail(sender, status,
                 "%s refused the connection: check the sender's keys, its address or its user's groups. If the "
                 "service's log names no cause, check the endpoint too",
                 name_of(link));
}

static int no_requests(conestream_sender* sender) {
  if (is_turned_away(&sender->requests)) return turned_away(sender, CONESTREAM_NO_REQUESTS, &sender->requests);
  return cs_fail(sender, CONESTREAM_NO_REQUESTS,
                 "the service at %s takes frames, but no requests at %s: give it and the sender the same endpoint for "
                 "--requests",
                 name_of(&sender->frames), name_of(&sender->requests));
}

/// What can be told without waiting for the timeout. A link that has worked before may work again.
static int check_link(conestream_sender* sender, Link* link) {
  const bool is_guess = link == &sender->requests && sender->uses_usual_requests;
  int status = CONESTREAM_OK;
  if (link->error && !is_guess) {
    const bool is_mistyped = link->error == EINVAL || link->error == EPROTONOSUPPORT || link->error == ENAMETOOLONG;
    status = is_mistyped ? cs_fail(sender, CONESTREAM_BAD_ARGUMENT, "'%s' is no endpoint like %s or ipc://PATH: %s",
                                   name_of(link), CS_DEFAULT_ENDPOINT, zmq_strerror(link->error))
                         : cs_fail(sender, CONESTREAM_ABSENT, "cannot connect to '%s': %s", name_of(link),
                                   zmq_strerror(link->error));
  } else if (!link->was_ever_established && (is_guess ? link->failures >= most_failures : is_turned_away(link))) {
    status = is_guess ? no_requests(sender) : turned_away(sender, CONESTREAM_DENIED, link);
  }
  if (status != CONESTREAM_OK) link->error = link->failures = link->failed_handshakes = 0;
  return status;
}

static int watch_links(conestream_sender* sender, int64_t now_ms) {
  Scan* const scan = &sender->scan;
  if (cs_link_update(&sender->frames, now_ms)) {
    cs_link_close(&sender->requests);  // A reply on it may be from before a restart.
    sender->question = asked_nothing;
    scan->interruptions += is_under_way(scan) && scan->sent > 0;
    scan->in_step = false;
    if (sender->is_one_way && is_under_way(scan) && scan->sent > 0) cs_conclude_lost(sender);
  }
  if (sender->is_one_way) scan->in_step = sender->frames.established;
  // Whether the request socket is missing can be told only once the service is there.
  if (sender->is_one_way || !sender->frames.established) return check_link(sender, &sender->frames);
  if (cs_link_update(&sender->requests, now_ms)) sender->question = asked_nothing;
  return check_link(sender, &sender->requests);
}

static int send_due(conestream_sender* sender) {
  Scan* const scan = &sender->scan;
  for (Parcel* parcel; scan->in_step && (parcel = scan->outbox.next_due) != NULL;) {
    const bool is_frame = zmq_msg_size(&parcel->pixels) > 0;
    cs_text_clear(&sender->header);
    cs_text_print(&sender->header, "%s,\"receipt\":%" PRId64 "}", parcel->header, scan->sent + 1);
    if (sender->header.failed) return cs_fail(sender, CONESTREAM_BUSY, "there is no memory to send with");
    if (!cs_link_send(&sender->frames, &sender->header, is_frame ? &parcel->pixels : NULL)) break;
    scan->frames_resent += is_frame && parcel->receipt > 0;
    scan->views_sent += parcel->kind == parcel_projection;
    parcel->is_safe = sender->is_one_way;
    cs_outbox_sent(&scan->outbox, ++scan->sent);
  }
  if (sender->is_one_way) {
    scan->taken = scan->sent;
    cs_outbox_shrink(&scan->outbox, 0);
  }
  return CONESTREAM_OK;
}

/// A reply lists every view, so it pays to ask less often of a long scan, or of a service that is far behind.
static int64_t least_interval_ms(const Scan* scan) {
  const int64_t interval_ms = scan->in_step ? (scan->sent - scan->taken) / 4 + scan->received.count / 500 : 0;
  return interval_ms < cs_idle_interval_ms ? interval_ms : cs_idle_interval_ms;
}

static void ask(conestream_sender* sender, int64_t now_ms, int64_t interval_ms) {
  const Scan* const scan = &sender->scan;
  if (sender->question != asked_nothing) return;
  if (sender->readiness_request.size > 0) {
    if (cs_link_send(&sender->requests, &sender->readiness_request, NULL)) sender->question = asked_readiness;
    return;
  }
  const int64_t since_ms = now_ms - sender->asked_at_ms;
  if (!is_under_way(scan) || since_ms < interval_ms || since_ms < least_interval_ms(scan)) return;
  // The service reads old reports for this, so it is asked for only where the scan may be forgotten.
  const bool search = scan->sent > 0 && (!scan->in_step || (scan->stage == stage_ended && scan->taken == scan->sent));
  cs_text_clear(&sender->header);
  cs_text_print(&sender->header, "{\"path\":\"deliveries/%s\",\"query\":{\"search\":%d}}", scan->token, search);
  if (!cs_link_send(&sender->requests, &sender->header, NULL)) return;
  sender->question = search ? asked_delivery_with_search : asked_delivery;
  sender->asked_at_ms = now_ms;
}

static bool can_ask(const conestream_sender* sender) {
  return sender->frames.established && sender->requests.established;
}

int cs_advance(conestream_sender* sender, int64_t interval_ms) {
  const int64_t now_ms = cs_clock_ms(&sender->clock);
  int status = watch_links(sender, now_ms);
  if (status == CONESTREAM_OK && sender->question != asked_nothing &&
      cs_link_receive(&sender->requests, &sender->body)) {
    status = cs_take_reply(sender);
  }
  if (status == CONESTREAM_OK) status = send_due(sender);
  if (status == CONESTREAM_OK && can_ask(sender)) ask(sender, now_ms, interval_ms);
  return status;
}

static int timed_out(conestream_sender* sender) {
  if (cs_link_is_silent(&sender->frames) || cs_link_is_silent(&sender->requests)) {
    return cs_fail(sender, CONESTREAM_ABSENT, "the machine at %s has stopped answering: check the cable and its power",
                   name_of(&sender->frames));
  }
  const Link* const link = sender->frames.established && !sender->is_one_way ? &sender->requests : &sender->frames;
  if (link->established && sender->scan.unwritten.size > 0) {
    return cs_fail(sender, CONESTREAM_BUSY, "the service has the scan in memory, and keeps trying to write it: %s",
                   cs_text_view(&sender->scan.unwritten));
  }
  if (link->established) {
    return cs_fail(sender, CONESTREAM_BUSY, "the service at %s is still busy", name_of(&sender->frames));
  }
  if (is_turned_away(link)) return turned_away(sender, CONESTREAM_ABSENT, link);
  if (link->was_ever_established) {
    return cs_fail(sender, CONESTREAM_ABSENT, "the service at %s hung up, and has not come back", name_of(link));
  }
  return cs_fail(sender, CONESTREAM_ABSENT, "no service answered at %s: is `conestream serve` listening there?",
                 name_of(link));
}

/// Returns early if there is something to do.
static void nap(const conestream_sender* sender, int64_t most_ms) {
  const bool is_held_up = sender->scan.in_step && sender->scan.outbox.next_due;
  const zmq_pollitem_t all[] = {
      {.socket = sender->frames.events, .events = ZMQ_POLLIN},
      {.socket = sender->frames.established ? sender->requests.events : NULL, .events = ZMQ_POLLIN},
      {.socket = is_held_up ? sender->frames.socket : NULL, .events = ZMQ_POLLOUT},
      {.socket = sender->question != asked_nothing ? sender->requests.socket : NULL, .events = ZMQ_POLLIN}};
  zmq_pollitem_t items[sizeof all / sizeof *all];
  int count = 0;
  for (size_t at = 0; at < sizeof all / sizeof *all; ++at) {
    if (all[at].socket) items[count++] = all[at];
  }
  zmq_poll(items, count, (long)most_ms);
}

int cs_wait(conestream_sender* sender, Condition* condition, int timeout_ms) {
  const int64_t began_ms = cs_clock_ms(&sender->clock);
  for (int64_t waited_ms = 0;; waited_ms = cs_clock_ms(&sender->clock) - began_ms) {
    // A short wait is answered promptly, and a long one costs the service little.
    const int64_t interval_ms = waited_ms / 16 < longest_nap_ms ? 1 + waited_ms / 16 : longest_nap_ms;
    const int status = cs_advance(sender, interval_ms);
    if (status != CONESTREAM_OK || condition(sender)) return status;
    const int64_t left_ms = timeout_ms < 0 ? interval_ms : timeout_ms - waited_ms;
    if (left_ms <= 0) return timed_out(sender);
    nap(sender, left_ms < interval_ms ? left_ms : interval_ms);
  }
}
