#pragma once

#include <cstdint>
#include <functional>

#include "pipeline/finished/renderer.hpp"
#include "service/monitor/scan_monitor.hpp"

namespace conestream {

/// Lends the unfinished volume of the live scan with this number, in the unit and the place of its final one.
/// Returns false if that scan is not live, or has no view in its volume yet. What `look` made is then to be dropped.
bool with_live_volume(const ScanMonitor& monitor, std::uint64_t number,
                      const std::function<void(const ScaledVolume&)>& look);

/// A copy of it in host memory, of at most 128 voxels a side. It has no data if with_live_volume() returns false.
Volume coarse_live_volume(const ScanMonitor& monitor, const LiveScan& live, Renderer& renderer);

}  // namespace conestream
