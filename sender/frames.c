// The calls that send a frame.

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "calls.h"

enum { longest_side = 65536, highest_kv = 1000, pose_numbers = 12 };

static const char* const kKinds[] = {"projection", "dark", "flat"};
static const struct {
  const char* name;
  int bytes;
} kTypes[] = {{"uint8", 1},  {"int8", 1},  {"uint16", 2},  {"int16", 2},
              {"uint32", 4}, {"int32", 4}, {"float32", 4}, {"float64", 8}};

typedef struct {
  int kind, index;
  const void* pixels;
  int type, columns, rows;
  double angle_deg, dose;
} Exposure;

static int64_t row_bytes(const Exposure* frame) { return (int64_t)frame->columns * kTypes[frame->type].bytes; }
static int64_t bytes_of(const Exposure* frame) { return row_bytes(frame) * frame->rows; }

static const char* fault_of(const conestream_sender* sender, const Exposure* frame, int64_t row_stride) {
  if (sender->scan.stage != stage_started) return "frames come between start and end";
  if (frame->kind < CONESTREAM_PROJECTION || frame->kind > CONESTREAM_FLAT) return "the kind of frame is unknown";
  if (frame->type < CONESTREAM_UINT8 || frame->type > CONESTREAM_FLOAT64) return "the pixel type is unknown";
  if (frame->index < 0) return "the frame's index is negative";
  if (!frame->pixels) return "the pixels are NULL";
  if (frame->columns < 1 || frame->columns > longest_side || frame->rows < 1 || frame->rows > longest_side) {
    return "a frame has 1 to 65536 columns, and as many rows";
  }
  if (row_stride != 0 && row_stride > -row_bytes(frame) && row_stride < row_bytes(frame)) {
    return "the row stride is shorter than a row: it counts bytes, not pixels";
  }
  if (isinf(frame->angle_deg)) return "the angle is infinite";
  if (isinf(frame->dose) || frame->dose < 0) return "the dose is negative or infinite";
  if (bytes_of(frame) > sender->memory_limit || (uint64_t)bytes_of(frame) > SIZE_MAX) {
    return "the frame is larger than the memory limit";
  }
  return NULL;
}

static bool has_room(conestream_sender* sender) {
  return cs_outbox_shrink(&sender->scan.outbox, sender->memory_limit - sender->room_wanted);
}

static int admit(conestream_sender* sender, const Exposure* frame, int64_t row_stride, int timeout_ms) {
  if (!cs_begin_call(sender)) return CONESTREAM_BAD_ARGUMENT;
  const char* const fault = fault_of(sender, frame, row_stride);
  if (fault) return cs_misuse(sender, fault);
  sender->room_wanted = bytes_of(frame);
  if (has_room(sender) || cs_wait(sender, has_room, timeout_ms) == CONESTREAM_OK) return CONESTREAM_OK;
  return cs_fail(sender, CONESTREAM_NO_MEMORY, "the memory limit of %" PRId64 " bytes is reached, and %s",
                 sender->memory_limit, cs_text_view(&sender->message));
}

static void write_header(Text* header, const Scan* scan, const Exposure* frame) {
  cs_text_clear(header);
  cs_text_print(header, "%s,\"htype\":\"array-1.0\",\"type\":\"%s\",\"shape\":[%d,%d],\"frame\":%d,\"kind\":\"%s\"",
                scan->opening.bytes, kTypes[frame->type].name, frame->rows, frame->columns, frame->index,
                kKinds[frame->kind]);
  if (!isnan(frame->angle_deg)) {
    cs_text_print(header, ",\"angle_deg\":");
    cs_text_number(header, frame->angle_deg);
  }
  if (frame->dose > 0) {
    cs_text_print(header, ",\"dose\":");
    cs_text_number(header, frame->dose);
  }
  if (scan->kv > 0 && frame->kind == CONESTREAM_PROJECTION) {
    cs_text_print(header, ",\"kv\":");
    cs_text_number(header, scan->kv);
  }
  if (!scan->has_pose || frame->kind != CONESTREAM_PROJECTION) return;
  if (scan->is_pose_lost) {
    cs_text_print(header, ",\"pose\":null");
  } else {
    cs_text_list(header, "pose", scan->pose, pose_numbers);
  }
}

static int post(conestream_sender* sender, const Exposure* frame, zmq_msg_t* pixels) {
  Scan* const scan = &sender->scan;
  if (scan->outcome == CONESTREAM_LOST) return cs_with_news(sender, CONESTREAM_OK);
  if (scan->is_over) return cs_fail(sender, CONESTREAM_LOST, "the service has ended the scan for good");
  const ParcelKind kind = frame->kind == CONESTREAM_PROJECTION ? parcel_projection : parcel_calibration;
  write_header(&sender->header, scan, frame);
  if (!cs_outbox_add(&scan->outbox, kind, frame->index, &sender->header, pixels)) return cs_no_memory(sender);
  scan->has_frames = true;
  if (kind == parcel_projection) scan->has_pose = false;
  scan->has_projections |= kind == parcel_projection;
  return cs_with_news(sender, cs_advance(sender, scan->in_step ? cs_idle_interval_ms : 0));
}

int conestream_sender_set_kv(conestream_sender* sender, double kv) {
  if (!cs_begin_call(sender)) return CONESTREAM_BAD_ARGUMENT;
  if (sender->scan.stage == stage_none) return cs_misuse(sender, "set_kv comes after new_scan");
  if (isnan(kv)) kv = 0;
  if (kv != 0 && (kv < 1 || kv > highest_kv)) return cs_misuse(sender, "the voltage is from 1 to 1000 kilovolts");
  sender->scan.kv = kv;
  return CONESTREAM_OK;
}

int conestream_sender_set_pose(conestream_sender* sender, const double* pose) {
  if (!cs_begin_call(sender)) return CONESTREAM_BAD_ARGUMENT;
  Scan* const scan = &sender->scan;
  if (scan->stage == stage_none) return cs_misuse(sender, "set_pose comes after new_scan");
  scan->has_pose = false;
  scan->is_pose_lost = false;
  if (!pose) return CONESTREAM_OK;
  for (int at = 0; at < pose_numbers; ++at) {
    if (isnan(pose[at])) scan->is_pose_lost = true;
    if (isinf(pose[at])) return cs_misuse(sender, "the pose has an infinite number");
  }
  memcpy(scan->pose, pose, sizeof scan->pose);
  scan->has_pose = true;
  return CONESTREAM_OK;
}

int conestream_sender_frame(conestream_sender* sender, int kind, int index, const void* pixels, int type, int columns,
                            int rows, int64_t row_stride, double angle_deg, double dose, int timeout_ms) {
  const Exposure frame = {kind, index, pixels, type, columns, rows, angle_deg, dose};
  int status = admit(sender, &frame, row_stride, timeout_ms);
  if (status != CONESTREAM_OK) return status;
  zmq_msg_t copy;
  if (zmq_msg_init_size(&copy, (size_t)bytes_of(&frame)) != 0) return cs_no_memory(sender);
  const int64_t size = row_bytes(&frame), stride = row_stride != 0 ? row_stride : size;
  char* const packed = zmq_msg_data(&copy);
  for (int row = 0; row < rows; ++row) memcpy(packed + row * size, (const char*)pixels + row * stride, (size_t)size);
  status = post(sender, &frame, &copy);
  zmq_msg_close(&copy);
  return status;
}

int conestream_sender_lend_frame(conestream_sender* sender, int kind, int index, const void* pixels, int type,
                                 int columns, int rows, double angle_deg, double dose, conestream_release* release,
                                 void* context, int timeout_ms) {
  const Exposure frame = {kind, index, pixels, type, columns, rows, angle_deg, dose};
  int status = admit(sender, &frame, 0, timeout_ms);
  zmq_msg_t loan;
  if (status == CONESTREAM_OK &&
      zmq_msg_init_data(&loan, (void*)pixels, (size_t)bytes_of(&frame), release, context) != 0) {
    status = cs_no_memory(sender);
  }
  if (status != CONESTREAM_OK) {
    if (release) release((void*)pixels, context);
    return status;
  }
  status = post(sender, &frame, &loan);
  zmq_msg_close(&loan);
  return status;
}
