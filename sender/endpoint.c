#include "endpoint.h"

#include <stdio.h>
#include <string.h>

int cs_usual_requests(char* requests, size_t capacity, const char* frames) {
  static const char tcp[] = "tcp://";
  static const char* const this_machine[] = {"localhost:", "0.0.0.0:", "[::]:"};
  if (strncmp(frames, tcp, strlen(tcp)) != 0) return snprintf(requests, capacity, "%s.req", frames);
  const char* const address = frames + strlen(tcp);
  for (size_t at = 0; at < sizeof this_machine / sizeof *this_machine; ++at) {
    const size_t size = strlen(this_machine[at]);
    if (strncmp(address, this_machine[at], size) == 0) {
      return snprintf(requests, capacity, "ipc://@conestream-127.0.0.1:%s", address + size);
    }
  }
  return snprintf(requests, capacity, "ipc://@conestream-%s", address);
}
