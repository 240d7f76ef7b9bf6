#pragma once

#include <stdint.h>
#include <zmq.h>

#include "json.h"

/// A set of views, as a reply lists them.
typedef struct {
  int32_t* ascending;
  int count;
} Views;

/// Returns false if it is no list of views, or there is no memory.
bool cs_views_read(Views* views, Json list);

typedef enum { parcel_start, parcel_calibration, parcel_projection, parcel_end } ParcelKind;

/// One message of a scan.
typedef struct Parcel {
  zmq_msg_t pixels;  ///< Counts its references, so it outlives this while ZeroMQ still sends it.
  struct Parcel* next;
  ParcelKind kind;
  int view;
  int64_t receipt;  ///< The number under which it last went out, or 0.
  bool is_due;      ///< It is to go out.
  bool is_safe;     ///< The service has no more need of it, unless it loses its disk.
  char header[];    ///< A JSON object that lacks its receipt and its closing brace.
} Parcel;

/// A scan's messages in their order, kept for resending.
typedef struct {
  Parcel *first, *last;
  Parcel* next_due;
  int64_t bytes, calibration_bytes;  ///< Of all pixels, and of those of darks and flats.
  bool has_dropped_calibration;
} Outbox;

/// Takes the pixels, if there are any. Returns false if there is no memory.
bool cs_outbox_add(Outbox* outbox, ParcelKind kind, int view, const Text* header, zmq_msg_t* pixels);
void cs_outbox_clear(Outbox* outbox);

/// Says that `next_due` went out.
void cs_outbox_sent(Outbox* outbox, int64_t receipt);

/// The service has dealt with everything up to `receipt`, and a crash would still lose the `unsafe` views.
void cs_outbox_mark_safe(Outbox* outbox, int64_t receipt, const Views* received, const Views* unsafe);

/// Drops the oldest safe frames until at most `bytes` are left, and returns whether that is so. Darks and flats stay
/// while they take no more than half of that, since the scan cannot be sent anew without them.
bool cs_outbox_shrink(Outbox* outbox, int64_t bytes);

/// Makes due what the service lacks. `received` is NULL if it lacks the start too.
void cs_outbox_rewind(Outbox* outbox, const Views* received);
