#pragma once

#include "state.h"

/// How often the service is asked while nobody waits for its answer.
enum { cs_idle_interval_ms = 100 };

/// Does all that can be done without waiting: connects, reads a reply, sends what is due, and asks how the scan stands
/// if that was last asked over `interval_ms` ago.
int cs_advance(conestream_sender* sender, int64_t interval_ms);

/// Advances until the condition holds. After the timeout it says whether the service is absent or busy.
typedef bool Condition(conestream_sender* sender);
int cs_wait(conestream_sender* sender, Condition* condition, int timeout_ms);
