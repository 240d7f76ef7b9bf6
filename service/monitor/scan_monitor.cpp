#include "service/monitor/scan_monitor.hpp"

#include <algorithm>
#include <utility>

#include "service/refine/refined_scan.hpp"

namespace conestream {
namespace {

constexpr std::size_t kScansKept = 64;

}  // namespace

const UnwrittenScan* ServiceState::unwritten_scan(const std::string& id) const {
  const auto found = std::ranges::find(unwritten, id, [](const UnwrittenScan& each) { return each.scan->report.id; });
  return found == unwritten.end() ? nullptr : &*found;
}

const RefinedScan* RefinementState::result_of(const std::string& id) const {
  if (of_latest && of_latest->id() == id) return of_latest.get();
  const auto found = std::ranges::find(unwritten, id, &RefinedScan::id);
  return found == unwritten.end() ? nullptr : found->get();
}

bool ServiceState::has_untried_writes() const {
  return std::ranges::any_of(unwritten, [](const UnwrittenScan& each) { return each.fault.empty(); });
}

std::string ServiceState::write_error() const {
  for (const auto& [scan, fault] : unwritten) {
    if (!fault.empty()) return "scan '" + scan->report.id + "' is only in memory, and is being tried again: " + fault;
  }
  return refinement.write_error.empty() ? last_write_error : refinement.write_error;
}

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

bool ScanMonitor::is_scanning() const {
  const std::lock_guard lock(mutex_);
  return state_.live || !state_.waiting.empty();
}

void ScanMonitor::set_awaits_refinement(const std::string& id, bool awaits) {
  update([&](ServiceState& state) {
    if (awaits) awaiting_refinement_.insert(id);
    if (!awaits) awaiting_refinement_.erase(id);
    state.refinement.awaited = awaiting_refinement_.size();
  });
}

bool ScanMonitor::awaits_refinement(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  return awaiting_refinement_.contains(id);
}

Readiness ScanMonitor::readiness(const std::optional<std::string>& protocol) const {
  const std::lock_guard lock(mutex_);
  const std::vector<Readiness>& all = state_.readiness;
  const auto found = protocol ? std::ranges::find(all, *protocol, &Readiness::protocol) : all.begin();
  Readiness answer = found != all.end() ? *found : Readiness{protocol.value_or(""), {"there is no such protocol"}};
  if (state_.live) answer.obstacles.push_back("scan '" + state_.live->name + "' is open");
  for (const std::string& name : state_.waiting) answer.obstacles.push_back("scan '" + name + "' is open");
  return answer;
}

std::optional<ScanHolding> ScanMonitor::holding(const std::string& name) const {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(holdings_, name, &Holding::name);
  if (found == holdings_.end()) return std::nullopt;
  const std::function<ScanHolding()> describe = found->describe;
  lock.unlock();
  return describe();
}

std::optional<ScanHolding> ScanMonitor::holding_with_token(const std::string& token) const {
  std::unique_lock lock(mutex_);
  const auto holdings = holdings_;
  lock.unlock();
  for (const Holding& holding : holdings) {
    if (ScanHolding held = holding.describe(); held.token == token) return held;
  }
  return std::nullopt;
}

void ScanMonitor::set_holding(const HoldingKey& key, const std::string& name, std::function<ScanHolding()> describe) {
  const std::lock_guard lock(mutex_);
  std::erase_if(holdings_, [&](const Holding& each) { return each.key == key; });
  holdings_.push_front({key, name, std::move(describe)});
  if (holdings_.size() > kScansKept) holdings_.pop_back();
}

void ScanMonitor::drop_holding(const HoldingKey& key) {
  const std::lock_guard lock(mutex_);
  std::erase_if(holdings_, [&](const Holding& each) { return each.key == key; });
}

void ScanMonitor::close_holding(const std::string& name, const std::string& id) {
  const std::lock_guard lock(mutex_);
  for (Holding& holding : holdings_) {
    if (holding.name != name || holding.describe().id != id) continue;
    holding.describe = [describe = std::move(holding.describe)] {
      ScanHolding held = describe();
      held.is_resumable = false;
      return held;
    };
    return;
  }
}

void ScanMonitor::remember_written(FinishedScan scan) {
  scan.result.host = scan.result.resident = {};
  const std::lock_guard lock(mutex_);
  written_.push_front(std::make_shared<const FinishedScan>(std::move(scan)));
  if (written_.size() > kScansKept) written_.pop_back();
}

std::shared_ptr<const FinishedScan> ScanMonitor::written(const std::string& id, const std::string& token) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      written_, [&](const auto& scan) { return scan->report.id == id && scan->report.token == token; });
  return found == written_.end() ? nullptr : *found;
}

}  // namespace conestream
