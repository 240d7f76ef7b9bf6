#include "service/monitor/service_health.hpp"

#include <utility>

#include "core/log.hpp"

namespace conestream {

void ServiceHealth::check_readiness() {
  std::vector<Readiness> readiness;
  std::string no_room;
  for (Protocol& protocol : protocols_.loaded()) {
    const std::string why_no_room = archive_.why_no_room_for(protocol.setup());
    if (no_room.empty()) no_room = why_no_room;
    readiness.push_back(
        {protocol.name(), {why_no_room, archive_.why_no_memory(), protocol.flat_fields().lacks_flat() ? kNoFlat : ""}});
    std::erase(readiness.back().obstacles, "");
  }
  // The free space in it changes all the time, which is no news.
  if (no_room.empty() != space_alert_.empty()) set(space_alert_, no_room);
  if (readiness == readiness_) return;
  readiness_ = readiness;
  monitor_.update([&](ServiceState& state) { state.readiness.swap(readiness); });
}

void ServiceHealth::set_journal_fault(const std::string& cause) {
  set(journal_alert_, cause.empty() ? "" : "frames are not reaching the journal, so a crash would lose them: " + cause);
  const bool is_journalling = archive_.keeps_journals() && cause.empty();
  if (std::exchange(is_journalling_, is_journalling) == is_journalling) return;
  monitor_.update([&](ServiceState& state) { state.is_journalling = is_journalling; });
}

void ServiceHealth::set_gpu_fault(const std::string& cause) {
  set(gpu_alert_, "the GPU has failed, so scans are reconstructed on the CPU until the service is restarted: " + cause);
  monitor_.update([](ServiceState& state) { state.gpu_has_failed = true; });
}

void ServiceHealth::set(std::string& alert, std::string text) {
  if (text == alert) return;
  if (!text.empty()) logging::error("{}", text);
  alert = std::move(text);
  std::vector<std::string> alerts{journal_alert_, space_alert_, gpu_alert_};
  std::erase(alerts, "");
  monitor_.update([&](ServiceState& state) { state.alerts.swap(alerts); });
}

}  // namespace conestream
