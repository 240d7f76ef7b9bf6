#include "replies.h"

enum { most_fruitless_rewinds = 10 };

/// The reply to `deliveries/TOKEN`.
typedef struct {
  int64_t receipt;
  bool is_known, is_resumable;
  Json report, write_error;
} Delivery;

static bool is_settled(const Delivery* delivery) {
  return cs_json_exists(delivery->report) || cs_json_exists(delivery->write_error);
}

/// Returns the outcome's message, to be filled in.
static Text* conclude(Scan* scan, int outcome) {
  scan->is_over = true;
  scan->outcome = outcome;
  cs_outbox_clear(&scan->outbox);
  return &scan->outcome_message;
}

void cs_conclude_lost(conestream_sender* sender) {
  cs_text_print(conclude(&sender->scan, CONESTREAM_LOST),
                "the service at %s hung up or stalled before it had the whole scan",
                cs_text_view(&sender->frames.endpoint));
}

static void add_refusal(const Scan* scan, Text* message) {
  if (scan->refusal.size > 0) cs_text_print(message, "; rejected %s", cs_text_view(&scan->refusal));
}

static void add_reasons_for_degrading(Json report, Text* message) {
  const Json findings = cs_json_member(report, "findings");
  const char* separator = ": ";
  for (Json each = cs_json_next(findings, (Json){0}); cs_json_exists(each); each = cs_json_next(findings, each)) {
    if (!cs_json_is(cs_json_member(each, "severity"), "\"degraded\"")) continue;
    cs_text_print(message, "%s", separator);
    cs_json_text(cs_json_member(each, "text"), message);
    separator = "; ";
  }
}

static void conclude_settled(Scan* scan, const Delivery* delivery) {
  const Json report = delivery->report, status = cs_json_member(report, "status");
  const int outcome = cs_json_is(status, "\"complete\"")   ? CONESTREAM_OK
                      : cs_json_is(status, "\"degraded\"") ? CONESTREAM_DEGRADED
                                                           : CONESTREAM_FAILED;
  Text* const message = conclude(scan, outcome);
  if (!cs_json_exists(report)) {
    cs_text_print(message, "the service has no report of the scan: ");
    cs_json_text(delivery->write_error, message);
    return;
  }
  cs_json_text(report, &scan->report);
  cs_text_print(message, "scan '");
  cs_json_text(cs_json_member(report, "id"), message);
  if (outcome == CONESTREAM_FAILED) {
    cs_text_print(message, "' failed: ");
    cs_json_text(cs_json_member(report, "failure"), message);
  } else {
    cs_text_print(message, "' is ");
    cs_json_text(status, message);
    add_reasons_for_degrading(report, message);
    add_refusal(scan, message);
  }
}

/// A scan of darks and flats alone gets no report.
static void conclude_unreported(Scan* scan) {
  const bool is_calibration = scan->has_frames && !scan->has_projections && scan->refusal.size == 0;
  Text* const message = conclude(scan, is_calibration ? CONESTREAM_OK : CONESTREAM_FAILED);
  cs_text_print(message, "the service made no scan of the frames");
  add_refusal(scan, message);
}

static bool ended_for_want_of_frames(Json report) {
  const Json ending = cs_json_member(report, "ended_by");
  return !cs_json_exists(report) || cs_json_is(ending, "\"shutdown\"") || cs_json_is(ending, "\"idle_timeout\"") ||
         cs_json_is(ending, "\"next_scan\"");
}

/// A scan that frames can no longer join is either done with, or sent anew.
static int get_in_step(conestream_sender* sender, const Delivery* delivery) {
  Scan* const scan = &sender->scan;
  if (delivery->is_known && !delivery->is_resumable) {
    if (!is_settled(delivery)) return CONESTREAM_OK;
    if (!ended_for_want_of_frames(delivery->report)) return conclude_settled(scan, delivery), CONESTREAM_OK;
  }
  // The frames would be corrected with another scan's darks and flats, or with a part of their own.
  if (scan->outbox.has_dropped_calibration && !(delivery->is_resumable && scan->received.count > 0)) {
    cs_text_print(conclude(scan, CONESTREAM_LOST), "the service may have lost darks or flats that were not kept");
    return CONESTREAM_OK;
  }
  scan->fruitless_rewinds = scan->received.count > scan->views_at_rewind ? 0 : scan->fruitless_rewinds + 1;
  scan->views_at_rewind = scan->received.count;
  if (scan->fruitless_rewinds > most_fruitless_rewinds) {
    scan->fruitless_rewinds = 0;
    scan->may_be_given_up = true;
    return cs_fail(sender, CONESTREAM_LOST,
                   "the service took no more of the scan in %d attempts: it or the link keeps failing, or a frame is "
                   "far larger than its detector",
                   most_fruitless_rewinds);
  }
  cs_outbox_rewind(&scan->outbox, delivery->is_resumable ? &scan->received : NULL);
  scan->taken = scan->sent;
  scan->in_step = true;
  return CONESTREAM_OK;
}

static void note_refusals(Scan* scan, Json body) {
  const int64_t refused = cs_json_count(cs_json_member(body, "refused"));
  if (refused > scan->refused) {
    scan->refusal_is_news = true;
    cs_text_clear(&scan->refusal);
    cs_json_text(cs_json_member(body, "refusal"), &scan->refusal);
  }
  scan->refused = refused > 0 ? refused : 0;  // A restarted service counts from nothing.
}

static int incompatible(conestream_sender* sender, const char* how, Json detail) {
  cs_fail(sender, CONESTREAM_INCOMPATIBLE, "the service at %s %s", cs_text_view(&sender->frames.endpoint), how);
  cs_json_text(detail, &sender->message);
  return CONESTREAM_INCOMPATIBLE;
}

static int makes_no_sense(conestream_sender* sender, Json body) {
  const Json error = cs_json_member(body, "error");
  return incompatible(sender, cs_json_exists(error) ? "answered: " : "gave a reply that makes no sense", error);
}

static int take_delivery(conestream_sender* sender, Json body, bool has_searched) {
  Scan* const scan = &sender->scan;
  const Delivery delivery = {.receipt = cs_json_count(cs_json_member(body, "receipt")),
                             .is_known = cs_json_is(cs_json_member(body, "known"), "true"),
                             .is_resumable = cs_json_is(cs_json_member(body, "resumable"), "true"),
                             .report = cs_json_member(body, "report"),
                             .write_error = cs_json_member(body, "write_error")};
  if (delivery.receipt < 0 || delivery.receipt > scan->sent ||
      !cs_views_read(&scan->received, cs_json_member(body, "received")) ||
      !cs_views_read(&scan->unsafe, cs_json_member(body, "unsafe"))) {
    return makes_no_sense(sender, body);
  }
  const Json dialect = cs_json_member(body, "dialect");
  if (!cs_json_is(dialect, "\"conestream\"")) return incompatible(sender, "expects the dialect ", dialect);
  note_refusals(scan, body);
  cs_text_clear(&scan->unwritten);
  const Json unwritten = cs_json_member(body, "unwritten");
  if (cs_json_exists(unwritten)) cs_json_text(unwritten, &scan->unwritten);
  if (!scan->in_step) return get_in_step(sender, &delivery);

  if (delivery.receipt > scan->taken) scan->taken = delivery.receipt;
  cs_outbox_mark_safe(&scan->outbox, delivery.receipt, &scan->received, &scan->unsafe);
  if (scan->stage != stage_ended || scan->outbox.next_due || scan->taken < scan->sent) return CONESTREAM_OK;
  if (is_settled(&delivery)) {
    conclude_settled(scan, &delivery);
  } else if (!delivery.is_known && has_searched && delivery.receipt == scan->sent) {
    conclude_unreported(scan);
  }
  return CONESTREAM_OK;
}

static int take_readiness(conestream_sender* sender, Json body) {
  const Json ready = cs_json_member(body, "ready"), obstacles = cs_json_member(body, "obstacles");
  cs_text_clear(&sender->readiness_request);
  if (cs_json_is(ready, "true")) return CONESTREAM_OK;
  if (!cs_json_is(ready, "false")) return makes_no_sense(sender, body);
  cs_fail(sender, CONESTREAM_NOT_READY, "the service is not ready");
  const char* separator = ": ";
  for (Json each = cs_json_next(obstacles, (Json){0}); cs_json_exists(each); each = cs_json_next(obstacles, each)) {
    cs_text_print(&sender->message, "%s", separator);
    cs_json_text(each, &sender->message);
    separator = "; ";
  }
  return CONESTREAM_NOT_READY;
}

/// Each kind of reply has keys that an error lacks, so the header with its status is not needed.
int cs_take_reply(conestream_sender* sender) {
  const Question question = sender->question;
  const Json body = cs_json(sender->body.bytes, sender->body.size);
  sender->question = asked_nothing;
  if (question == asked_in_vain) return CONESTREAM_OK;
  if (question == asked_readiness) return take_readiness(sender, body);
  return take_delivery(sender, body, question == asked_delivery_with_search);
}
