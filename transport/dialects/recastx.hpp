#pragma once

#include "transport/dialects/dialect.hpp"

namespace conestream {

/// What RECASTX reads: darks, flats and projections, each kind with its own counter.
std::unique_ptr<Dialect> recastx_dialect(const DialectSettings& settings, const Setup& setup, MessageSink sink);

}  // namespace conestream
