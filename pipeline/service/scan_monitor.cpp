#include "pipeline/service/scan_monitor.hpp"

namespace conestream {

ServiceState ScanMonitor::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

ServiceState ScanMonitor::wait_for_change(std::uint64_t seen, std::chrono::milliseconds patience) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return state_.sequence != seen; });
  return state_;
}

void ScanMonitor::update(const std::function<void(ServiceState&)>& change) {
  {
    const std::lock_guard lock(mutex_);
    change(state_);
    ++state_.sequence;
  }
  changed_.notify_all();
}

}  // namespace conestream
