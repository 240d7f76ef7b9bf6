// Sends a scan of raw uint16 frames from a file, as an acquisition program would from its detector.
//   cc send_raw.c $(pkg-config --cflags --libs conestream-sender) -o send_raw
//   ./send_raw tcp://127.0.0.1:5555 knee-01 1248 960 frames.raw

#include <conestream/sender.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { answer_ms = 10000, volume_ms = 600000 };

static int scan(conestream_sender* sender, const char* name, FILE* detector, uint16_t* pixels, int columns, int rows) {
  int status = conestream_sender_ready(sender, NULL, answer_ms);
  if (!status) status = conestream_sender_new_scan(sender, name);
  if (!status) status = conestream_sender_describe(sender, "patient_position", "HFS");
  if (!status) status = conestream_sender_start(sender, answer_ms);
  // The frame is copied, so the one buffer can be filled again at once.
  for (int view = 0; !status && fread(pixels, sizeof *pixels * columns, rows, detector) == (size_t)rows; ++view) {
    status = conestream_sender_frame(sender, CONESTREAM_PROJECTION, view, pixels, CONESTREAM_UINT16, columns, rows, 0,
                                     NAN, NAN, answer_ms);
  }
  if (!status) status = conestream_sender_end(sender, volume_ms);
  if (!status) status = conestream_sender_result(sender, volume_ms);
  return status;
}

int main(int argc, char** argv) {
  if (argc != 6) return fputs("usage: send_raw ENDPOINT SCAN COLUMNS ROWS FILE\n", stderr), EXIT_FAILURE;
  const int columns = (int)strtol(argv[3], NULL, 10), rows = (int)strtol(argv[4], NULL, 10);
  FILE* const detector = fopen(argv[5], "rb");
  if (!detector) return perror(argv[5]), EXIT_FAILURE;
  uint16_t* const pixels = calloc((size_t)columns * rows, sizeof *pixels);
  if (!pixels) return perror("a frame"), EXIT_FAILURE;

  conestream_sender* const sender = conestream_sender_open(argv[1], NULL);
  const int status = scan(sender, argv[2], detector, pixels, columns, rows);
  if (status == CONESTREAM_OK || status == CONESTREAM_DEGRADED) puts(conestream_sender_report(sender, "folder"));
  if (status != CONESTREAM_OK) fprintf(stderr, "%s\n", conestream_sender_message(sender));
  conestream_sender_close(sender);

  free(pixels);
  fclose(detector);
  return status;
}
