#pragma once

#include <functional>
#include <string>

#include "core/log.hpp"

namespace conestream::logging {

using Sink = std::function<void(Level, const std::string& line)>;

/// Sends every later line there, on the thread that wrote it, in place of standard error.
void redirect(Sink to);

}  // namespace conestream::logging
