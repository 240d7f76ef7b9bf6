#include "outbox.h"

#include <stdlib.h>
#include <string.h>

bool cs_views_read(Views* views, Json list) {
  const int count = cs_json_counts(list, NULL, 0);
  int32_t* const room = count < 0 ? NULL : realloc(views->ascending, ((size_t)count + 1) * sizeof *room);
  if (room) *views = (Views){room, cs_json_counts(list, room, count)};
  return room != NULL;
}

static int compare_views(const void* left, const void* right) {
  return (*(const int32_t*)left > *(const int32_t*)right) - (*(const int32_t*)left < *(const int32_t*)right);
}

static bool is_among(const Parcel* parcel, const Views* views) {
  const int32_t view = parcel->view;
  return parcel->kind == parcel_projection && views && views->count > 0 &&
         bsearch(&view, views->ascending, (size_t)views->count, sizeof view, compare_views) != NULL;
}

static void count_bytes(Outbox* outbox, const Parcel* parcel, int sign) {
  const int64_t bytes = sign * (int64_t)zmq_msg_size(&parcel->pixels);
  outbox->bytes += bytes;
  if (parcel->kind == parcel_calibration) outbox->calibration_bytes += bytes;
}

bool cs_outbox_add(Outbox* outbox, ParcelKind kind, int view, const Text* header, zmq_msg_t* pixels) {
  Parcel* const parcel = header->failed ? NULL : calloc(1, sizeof *parcel + header->size + 1);
  if (!parcel) return false;
  parcel->kind = kind;
  parcel->view = view;
  parcel->is_due = true;
  memcpy(parcel->header, header->bytes, header->size);
  zmq_msg_init(&parcel->pixels);
  if (pixels) zmq_msg_move(&parcel->pixels, pixels);
  count_bytes(outbox, parcel, 1);
  *(outbox->last ? &outbox->last->next : &outbox->first) = parcel;
  outbox->last = parcel;
  if (!outbox->next_due) outbox->next_due = parcel;
  return true;
}

/// Removes the parcel after `before`, or the first.
static void drop_after(Outbox* outbox, Parcel* before) {
  Parcel** const place = before ? &before->next : &outbox->first;
  Parcel* const parcel = *place;
  *place = parcel->next;
  if (outbox->last == parcel) outbox->last = before;
  count_bytes(outbox, parcel, -1);
  zmq_msg_close(&parcel->pixels);
  free(parcel);
}

void cs_outbox_clear(Outbox* outbox) {
  while (outbox->first) drop_after(outbox, NULL);
  outbox->next_due = NULL;
}

static Parcel* first_due(Parcel* parcel) {
  while (parcel && !parcel->is_due) parcel = parcel->next;
  return parcel;
}

void cs_outbox_sent(Outbox* outbox, int64_t receipt) {
  outbox->next_due->receipt = receipt;
  outbox->next_due->is_due = false;
  outbox->next_due = first_due(outbox->next_due);
}

void cs_outbox_mark_safe(Outbox* outbox, int64_t receipt, const Views* received, const Views* unsafe) {
  for (Parcel* parcel = outbox->first; parcel; parcel = parcel->next) {
    if (parcel->kind == parcel_start || parcel->kind == parcel_end || parcel->is_due || parcel->is_safe) continue;
    parcel->is_safe = (parcel->receipt <= receipt || is_among(parcel, received)) && !is_among(parcel, unsafe);
  }
}

bool cs_outbox_shrink(Outbox* outbox, int64_t bytes) {
  for (Parcel *before = NULL, *parcel = outbox->first; parcel && outbox->bytes > bytes;) {
    Parcel* const next = parcel->next;
    const bool is_calibration = parcel->kind == parcel_calibration;
    if (parcel->is_safe && (!is_calibration || outbox->calibration_bytes > bytes / 2)) {
      outbox->has_dropped_calibration |= is_calibration;
      drop_after(outbox, before);
    } else if (parcel->kind == parcel_projection) {
      break;  // Those after it are newer still.
    } else {
      before = parcel;
    }
    parcel = next;
  }
  return outbox->bytes <= bytes;
}

/// Messages keep their order, so a service that has a view has had the darks and the flats before it.
/// A second start could announce another scan.
void cs_outbox_rewind(Outbox* outbox, const Views* received) {
  const Parcel* last_held = NULL;
  for (const Parcel* parcel = outbox->first; parcel; parcel = parcel->next) {
    if (parcel->receipt > 0 && is_among(parcel, received)) last_held = parcel;
  }
  for (Parcel* parcel = outbox->first; parcel; parcel = parcel->next) {
    const bool is_held = parcel->kind == parcel_start         ? received != NULL
                         : parcel->kind == parcel_calibration ? last_held != NULL
                                                              : is_among(parcel, received);
    parcel->is_due = parcel->receipt == 0 || !is_held;
    parcel->is_safe &= !parcel->is_due;
    if (parcel == last_held) last_held = NULL;
  }
  outbox->next_due = first_due(outbox->first);
}
