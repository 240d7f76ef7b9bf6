#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CS_DEFAULT_ENDPOINT "tcp://127.0.0.1:5555"

/// Where the service with this endpoint for frames takes requests, unless it is told otherwise. It is local, and no
/// port, so it can collide with no other service's. Works as snprintf does.
int cs_usual_requests(char* requests, size_t capacity, const char* frames);

#ifdef __cplusplus
}
#endif
