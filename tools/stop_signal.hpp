#pragma once

namespace conestream {

/// From now on SIGINT and SIGTERM only ask the program to stop. A second SIGINT ends it at once.
void catch_stop_signals();

bool stop_requested();

}  // namespace conestream
