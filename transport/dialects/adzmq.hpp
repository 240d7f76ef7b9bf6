#pragma once

#include "transport/dialects/dialect.hpp"

namespace conestream {

/// Array-1.0 as areaDetector's ADZMQ plugin and PSI's mflow send it: frames with a running counter, and nothing else.
std::unique_ptr<Dialect> adzmq_dialect(const DialectSettings& settings, const Setup& setup, MessageSink sink);

}  // namespace conestream
