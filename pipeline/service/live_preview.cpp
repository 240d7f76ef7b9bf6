#include "pipeline/service/live_preview.hpp"

namespace conestream {

bool with_live_volume(const ScanMonitor& monitor, std::uint64_t number,
                      const std::function<void(const ScaledVolume&)>& look) {
  const std::optional<LiveScan> live = monitor.state().live;
  if (!live || live->number != number || !live->reconstructor) return false;
  const bool lent = live->reconstructor->with_partial_volume([&](const Volume& sum, double per_mm) {
    ScaledVolume scaled{sum, per_mm};
    scaled.volume.grid = live->grid;
    if (live->water_per_mm) scaled.scale *= 1000 / *live->water_per_mm, scaled.offset = -1000;
    look(scaled);
  });
  // The reconstructor may have moved on meanwhile, and one patient's picture must not pass for another's.
  const std::optional<LiveScan> after = monitor.state().live;
  return lent && after && after->number == number;
}

}  // namespace conestream
