#pragma once

#include <nlohmann/json_fwd.hpp>

#include "service/archive/scan_library.hpp"

/// The keys `results` and `refinement`, which say what volumes a scan has and how far its refinement is.
namespace conestream {

/// Both keys, for the scan with this quick report.
nlohmann::ordered_json results_of(const nlohmann::ordered_json& quick, const ScanLibrary& library,
                                  const ScanMonitor& monitor);

/// The same for the latest scan, without a look at the disk.
nlohmann::ordered_json results_of_latest(const nlohmann::ordered_json& quick, const ServiceState& state);

/// How many scans wait for their refinement, and how far the one under way is. It names no scan.
nlohmann::ordered_json refinement_summary(const RefinementState& state);

}  // namespace conestream
