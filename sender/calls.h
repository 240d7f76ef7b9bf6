#pragma once

#include "delivery.h"

// What the public calls share.

static inline bool cs_begin_call(conestream_sender* sender) {
  if (sender) cs_text_clear(&sender->message);
  return sender != NULL;
}

static inline int cs_misuse(conestream_sender* sender, const char* message) {
  return cs_fail(sender, CONESTREAM_BAD_ARGUMENT, "%s", message);
}

static inline int cs_no_memory(conestream_sender* sender) {
  return cs_fail(sender, CONESTREAM_NO_MEMORY, "there is no memory");
}

/// A call that went well still tells of a lost scan, and once of each refusal that it hears of.
static inline int cs_with_news(conestream_sender* sender, int status) {
  Scan* const scan = &sender->scan;
  if (status != CONESTREAM_OK) return status;
  if (scan->outcome == CONESTREAM_LOST)
    return cs_fail(sender, CONESTREAM_LOST, "%s", cs_text_view(&scan->outcome_message));
  if (!scan->refusal_is_news) return status;
  scan->refusal_is_news = false;
  return cs_fail(sender, CONESTREAM_REFUSED, "the service rejected %s", cs_text_view(&scan->refusal));
}
