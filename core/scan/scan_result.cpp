#include "core/scan/scan_result.hpp"

#include <fmt/core.h>

#include <random>

namespace conestream {

std::string new_scan_key() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

void ScanResult::set_volumes(const Volume& in_host_memory, const Volume& on_back_end) {
  host = to_patient(in_host_memory, scan.patient.position);
  resident = to_patient(on_back_end, scan.patient.position);
}

}  // namespace conestream
