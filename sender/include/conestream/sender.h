/* Sends scans to `conestream serve`, and resends what a crash or a cut link swallows.
 *
 *   open, then for each scan: ready, new_scan, describe..., start, frame..., end, result. Then close.
 *
 * A sender is for one thread at a time, and senders share nothing. Text is UTF-8. A timeout is in milliseconds: 0 does
 * not wait, and a negative one has no limit. A call that timed out may be made again. */
#ifndef CONESTREAM_SENDER_H
#define CONESTREAM_SENDER_H

#include <stdint.h>

#if !defined(CONESTREAM_SENDER_EXPORTS)
#define CONESTREAM_SENDER_API
#elif defined(_WIN32)
#define CONESTREAM_SENDER_API __declspec(dllexport)
#else
#define CONESTREAM_SENDER_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct conestream_sender conestream_sender;

/* What calls return. conestream_sender_message() has the details. A later version may add failures. */
enum {
  CONESTREAM_OK = 0,
  CONESTREAM_BAD_ARGUMENT = 1, /* Or a call out of turn. Nothing was done. */
  CONESTREAM_NO_MEMORY = 2,    /* The memory limit is reached, or the system has none. */
  CONESTREAM_ABSENT = 3,       /* Timed out, with no connection to the service, or a silent one. */
  CONESTREAM_BUSY = 4,         /* Timed out, while connected. */
  CONESTREAM_DENIED = 5,       /* The service does not admit these keys, this address or this user. */
  CONESTREAM_NO_REQUESTS = 6,  /* The service takes frames, but its request socket is missing or shut. */
  CONESTREAM_INCOMPATIBLE = 7, /* It expects another dialect, or its reply makes no sense. */
  CONESTREAM_NOT_READY = 8,    /* Do not irradiate. */
  CONESTREAM_REFUSED = 9,      /* The service rejected the start, or a frame sent so far. */
  CONESTREAM_LOST = 10,        /* Frames were lost that resending does not bring back. */
  CONESTREAM_DEGRADED = 11,    /* The volume is written, but is worse than it should be. */
  CONESTREAM_FAILED = 12       /* There is no right volume. */
};

/* Kinds of frame. */
enum { CONESTREAM_PROJECTION = 0, CONESTREAM_DARK = 1, CONESTREAM_FLAT = 2 };

/* Pixel types, little-endian. */
enum {
  CONESTREAM_UINT8 = 0,
  CONESTREAM_INT8 = 1,
  CONESTREAM_UINT16 = 2,
  CONESTREAM_INT16 = 3,
  CONESTREAM_UINT32 = 4,
  CONESTREAM_INT32 = 5,
  CONESTREAM_FLOAT32 = 6,
  CONESTREAM_FLOAT64 = 7
};

/* What conestream_sender_count() tells of the present scan. */
enum {
  CONESTREAM_IN_STEP = 0,        /* 1 while frames go out, and 0 while they wait for the service to come back. */
  CONESTREAM_INTERRUPTIONS = 1,  /* How often the connection broke. */
  CONESTREAM_FRAMES_RESENT = 2,  /* How often a frame went out again. */
  CONESTREAM_BYTES_KEPT = 3,     /* The pixels that are kept for resending. */
  CONESTREAM_VIEWS_RECEIVED = 4, /* By the service, when it last answered. */
  CONESTREAM_VIEWS_USED = 5,     /* In the volume, once there is a result. */
  CONESTREAM_UNWRITTEN = 6       /* 1 while the ended scan is only in the service's memory, because its disk fails. */
};

/* Returns NULL only if there is no memory, and does not connect yet.
 * `frames` is the service's --listen, and `requests` its --requests. NULL or "" stands for the service's default.
 * With `requests` "off" there is no resending, and no ready or result. */
CONESTREAM_SENDER_API conestream_sender* conestream_sender_open(const char* frames, const char* requests);

/* Does not wait: what the service has not taken is dropped. */
CONESTREAM_SENDER_API void conestream_sender_close(conestream_sender* sender);

/* Turns CURVE on, before the first call that connects. Each key is the 40 characters from a file of `conestream
 * keygen`: the sender's own secret key, and the service's public one. */
CONESTREAM_SENDER_API int conestream_sender_set_keys(conestream_sender* sender, const char* secret_key,
                                                     const char* service_key);

/* Bounds the frames that are kept for resending. It is 1 GiB at first. */
CONESTREAM_SENDER_API int conestream_sender_set_memory_limit(conestream_sender* sender, int64_t bytes);

/* Asks whether a scan may be taken, under this protocol or, for NULL or "", the service's first. The answer is
 * always a fresh one, so the timeout cannot be 0. */
CONESTREAM_SENDER_API int conestream_sender_ready(conestream_sender* sender, const char* protocol, int timeout_ms);

/* Forgets the scan before, which must have its result or be lost if it has frames. Sends nothing. */
CONESTREAM_SENDER_API int conestream_sender_new_scan(conestream_sender* sender, const char* name);

/* Sets a key of the start message, such as "protocol", "patient_position" or "patient_name". */
CONESTREAM_SENDER_API int conestream_sender_describe(conestream_sender* sender, const char* key, const char* value);

/* Like describe, for navigation: the rigid transform from the scanner's world to a tracker's frame. `matrix` has 4 x 4
 * numbers, row by row, with the shift in millimetres in the last column. */
CONESTREAM_SENDER_API int conestream_sender_set_transform(conestream_sender* sender, const double* matrix);

/* Waits until the service has taken the start. After a timeout it is still on its way, and frames may follow. */
CONESTREAM_SENDER_API int conestream_sender_start(conestream_sender* sender, int timeout_ms);

/* States the tube's voltage for the projections of this scan from now on, where exposure control changes it. It is
 * from 1 to 1000 kilovolts. NaN or 0 stands for that of the service's configuration, as at first. */
CONESTREAM_SENDER_API int conestream_sender_set_kv(conestream_sender* sender, double kv);

/* States a tracked pose for the next projection alone, so that a stale one is never sent. `pose` has 12 numbers, in
 * millimetres in the scanner's world: the source, the detector's centre, and the steps to the next column and to the
 * next row. NULL stands for none. A NaN among them says that the tracker has lost sight. */
CONESTREAM_SENDER_API int conestream_sender_set_pose(conestream_sender* sender, const double* pose);

/* Copies a frame and sends it. It waits only at the memory limit, even while the service is away. The frame is taken
 * unless the call returns CONESTREAM_BAD_ARGUMENT or CONESTREAM_NO_MEMORY, or the scan is lost.
 * `index` is the view; darks and flats are numbered on their own, and come first. `row_stride` is the bytes from one
 * row to the next: 0 for packed rows, and negative if `pixels` points to the top row of a bottom-up buffer.
 * `angle_deg` is NaN for the planned angle, and `dose` is NaN or 0 for none. */
CONESTREAM_SENDER_API int conestream_sender_frame(conestream_sender* sender, int kind, int index, const void* pixels,
                                                  int type, int columns, int rows, int64_t row_stride, double angle_deg,
                                                  double dose, int timeout_ms);

/* The same for packed rows, without the copy. The pixels must not change until `release` is called. That happens once,
 * whatever this call returns, on any thread, and at the latest in conestream_sender_close(). It must not use the
 * sender. Lent frames are kept as copies are, until the result or the memory limit: to lend from a pool, set the limit
 * below the pool's size. */
typedef void conestream_release(void* pixels, void* context);
CONESTREAM_SENDER_API int conestream_sender_lend_frame(conestream_sender* sender, int kind, int index,
                                                       const void* pixels, int type, int columns, int rows,
                                                       double angle_deg, double dose, conestream_release* release,
                                                       void* context, int timeout_ms);

/* Waits until the service has taken or refused everything so far. Resending happens only within calls. */
CONESTREAM_SENDER_API int conestream_sender_flush(conestream_sender* sender, int timeout_ms);

/* Ends the scan, and flushes. Even after a timeout or CONESTREAM_REFUSED it is ended, and has a result to wait for. */
CONESTREAM_SENDER_API int conestream_sender_end(conestream_sender* sender, int timeout_ms);

/* Waits until the ended scan is written: CONESTREAM_OK, CONESTREAM_DEGRADED or CONESTREAM_FAILED. */
CONESTREAM_SENDER_API int conestream_sender_result(conestream_sender* sender, int timeout_ms);

/* A value of the result's report, such as "status", "id" or "folder". One that is no string comes as JSON, as does the
 * whole report for the key NULL or "". It is "" if there is none, and lasts until the next scan or the close. */
CONESTREAM_SENDER_API const char* conestream_sender_report(conestream_sender* sender, const char* key);

/* Returns how many views the result lacks, and writes up to `capacity` of them. */
CONESTREAM_SENDER_API int conestream_sender_missing_views(const conestream_sender* sender, int32_t* views,
                                                          int capacity);

/* Returns -1 for an unknown `what`. */
CONESTREAM_SENDER_API int64_t conestream_sender_count(const conestream_sender* sender, int what);

/* Why the last call that returns a status did not return CONESTREAM_OK. It lasts until the next such call. */
CONESTREAM_SENDER_API const char* conestream_sender_message(const conestream_sender* sender);

#ifdef __cplusplus
}
#endif

#endif
