#include "service/scans/unannounced.hpp"

#include <fmt/core.h>

namespace conestream {

bool doubt_position_if_unannounced(Scan& scan, Roster& roster) {
  if (scan.plan.start || !scan.plan.custody_doubt.empty()) return false;
  const std::optional<PatientPosition> configured = scan.plan.protocol().setup().patient_position;
  for (const Scan& other : roster) {
    if (other.name != scan.name) continue;
    // Without a position, outputs are laid out as if it were HFS.
    const PatientPosition stated = patient_of(other.plan.start, configured).position.value_or(PatientPosition::hfs);
    if (stated == configured.value_or(PatientPosition::hfs)) continue;
    scan.plan.custody_doubt = fmt::format(
        "it has no start message of its own, and one under its name gave the position {}. Send each scan's start and "
        "frames over one connection, or give all its messages a token",
        name_of(stated));
    return true;
  }
  return false;
}

}  // namespace conestream
