#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "core/implant.hpp"
#include "core/volume.hpp"

namespace conestream {

/// The screws, rods and wires in a volume in host memory, of any pixel type: see docs/implants.md. Its values are
/// Hounsfield units, or else attenuation per mm. The same volume gives the same list, however many threads there are.
std::vector<Implant> find_implants(const Volume& volume, bool hounsfield);

/// The array that `conestream implants --json`, the report and the HTTP API have under "implants".
nlohmann::ordered_json implants_json(const std::vector<Implant>& implants);

}  // namespace conestream
