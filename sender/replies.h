#pragma once

#include "state.h"

/// Acts on the reply in `body`, which answers `question`.
int cs_take_reply(conestream_sender* sender);

/// Gives up a scan whose connection broke where nothing can be resent.
void cs_conclude_lost(conestream_sender* sender);
