#include "service/monitor/scan_monitor.hpp"

#include <algorithm>
#include <utility>

namespace conestream {
namespace {

constexpr std::size_t kHoldingsKept = 64;

}  // namespace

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

Readiness ScanMonitor::readiness(const std::optional<std::string>& protocol) const {
  const std::lock_guard lock(mutex_);
  const std::vector<Readiness>& all = state_.readiness;
  const auto found = protocol ? std::ranges::find(all, *protocol, &Readiness::protocol) : all.begin();
  Readiness answer = found != all.end() ? *found : Readiness{protocol.value_or(""), {"there is no such protocol"}};
  if (state_.live) answer.obstacles.push_back("scan '" + state_.live->name + "' is open");
  return answer;
}

std::optional<ScanHolding> ScanMonitor::holding(const std::string& name) const {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(holdings_, name, [](const auto& each) { return each.first; });
  if (found == holdings_.end()) return std::nullopt;
  const std::function<ScanHolding()> describe = found->second;
  lock.unlock();
  return describe();
}

std::optional<ScanHolding> ScanMonitor::holding_with_token(const std::string& token) const {
  std::unique_lock lock(mutex_);
  const auto holdings = holdings_;
  lock.unlock();
  for (const auto& [name, describe] : holdings) {
    if (ScanHolding held = describe(); held.token == token) return held;
  }
  return std::nullopt;
}

void ScanMonitor::set_holding(const std::string& name, std::function<ScanHolding()> describe) {
  const std::lock_guard lock(mutex_);
  holdings_.emplace_front(name, std::move(describe));
  if (holdings_.size() > kHoldingsKept) holdings_.pop_back();
}

void ScanMonitor::drop_holding(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(holdings_, name, [](const auto& each) { return each.first; });
  if (found != holdings_.end()) holdings_.erase(found);
}

}  // namespace conestream
