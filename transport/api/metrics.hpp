#pragma once

#include <string>

#include "service/monitor/scan_monitor.hpp"

namespace conestream {

/// In Prometheus's text format. It names no scan and no patient.
std::string metrics_document(BackendKind backend, const ServiceState& state);

}  // namespace conestream
