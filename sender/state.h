#pragma once

#include <conestream/sender.h>

#include "link.h"
#include "outbox.h"

typedef enum { stage_none, stage_described, stage_started, stage_ended } Stage;

typedef struct {
  Stage stage;
  char token[48];  ///< Tells this scan from others of its name.
  Text opening;    ///< What each of its headers begins with.
  Text start;      ///< The start's header so far.
  Outbox outbox;
  bool has_frames, has_projections;
  double kv;  ///< For the projections from now on, or 0.
  bool has_pose, is_pose_lost;
  double pose[12];  ///< For the next projection.

  bool in_step;         ///< What is due is just what the service lacks, and the connection has held since.
  int64_t sent, taken;  ///< Receipts: the last that went out, and the last that the service has dealt with.
  Views received, unsafe;
  int views_at_rewind, fruitless_rewinds;
  bool may_be_given_up;  ///< The caller has heard that resending gets nowhere.
  int64_t interruptions, frames_resent, views_sent;

  int64_t refused;  ///< As the service counts.
  bool refusal_is_news;
  Text refusal;
  Text unwritten;  ///< Why the service has the ended scan only in memory, if it has.

  bool is_over;
  int outcome;  ///< These three are set once it is over.
  Text outcome_message, report;
  Text values;  ///< As long as the report. Each value that was asked for lies where the report has it.
} Scan;

/// The reply to a question that was asked in vain is read and dropped.
typedef enum { asked_nothing, asked_in_vain, asked_readiness, asked_delivery, asked_delivery_with_search } Question;

struct conestream_sender {
  Keys keys;
  Link frames, requests;
  bool is_one_way, uses_usual_requests;
  int64_t memory_limit, room_wanted;
  Clock clock;
  Scan scan;
  unsigned scans_made;

  /// The one whose reply is awaited. There is no second, for the service drops replies that pile up.
  Question question;
  int64_t asked_at_ms;
  Text readiness_request;  ///< Not empty until it has its answer.

  Text header, body;  ///< Of the message that is going out, and of the reply that came last.
  Text message;
};

/// Sets the message, and returns `status`.
int cs_fail(conestream_sender* sender, int status, const char* format, ...) CS_PRINTF(3, 4);
