#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "service/archive/scan_library.hpp"
#include "service/monitor/scan_monitor.hpp"
#include "transport/zmq/receipts.hpp"

/// The API's JSON, as docs/http-api.md describes it.
namespace conestream {

/// What never changes while a service runs.
struct ServiceFacts {
  BackendKind backend = BackendKind::cpu;
  std::string device;
  std::string endpoint, dialect;
  std::vector<std::string> protocols;
  std::string started_at = utc_now();
};

nlohmann::ordered_json json_of(Vec3 point);
std::string json_text(const nlohmann::ordered_json& json);

std::string state_document(const ServiceFacts& facts, const ServiceState& state);
std::string scan_document(ScanLibrary& library, const ScanMonitor& monitor, const ResultName& name);
std::string list_document(const ScanLibrary& library, const ScanMonitor& monitor, int limit);
std::string health_document(const ServiceState& state);
std::string readiness_document(const Readiness& readiness);
std::string holding_document(const ScanLibrary& library, const ScanHolding& holding);
/// With `search`, a scan that the monitor has forgotten is looked for among the newest reports.
std::string delivery_document(const ServiceFacts& facts, const Receipts& receipts, const ScanMonitor& monitor,
                              const ScanLibrary& library, const std::string& token, bool search);
std::string region_document(const GrownRegion& grown);

}  // namespace conestream
