#pragma once

#include "transport/dialects/dialect.hpp"

namespace conestream {

/// DECTRIS Stream V2. A series is a scan.
std::unique_ptr<Dialect> dectris_dialect(const DialectSettings& settings, const std::vector<Setup>& setups,
                                         MessageSink sink);

}  // namespace conestream
