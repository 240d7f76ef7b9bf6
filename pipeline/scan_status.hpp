#pragma once

namespace conestream {

enum class ScanStatus { complete, degraded, failed };

}  // namespace conestream
