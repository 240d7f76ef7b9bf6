#include "pipeline/finished/implants.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "stages/implants/construct.hpp"
#include "stages/implants/tube_search.hpp"

namespace conestream {
namespace {

using Json = nlohmann::ordered_json;

/// Nothing here is known to better than a hundredth of a millimetre.
double rounded(double mm) { return std::round(100 * mm) / 100; }

Json point_json(Vec3 point) { return {rounded(point.x), rounded(point.y), rounded(point.z)}; }

}  // namespace

std::vector<Implant> find_implants(const Volume& volume, bool hounsfield) {
  if (!volume.data || volume.location != Location::host) throw Error("finding implants needs a volume in host memory");
  if (std::ranges::min(volume.grid.size) < 2) return {};  // A single slice cannot show that anything is round.
  return implants_among(find_tubes(HounsfieldField(volume, hounsfield)));
}

Json implants_json(const std::vector<Implant>& implants) {
  Json list = Json::array();
  for (const Implant& implant : implants) {
    Json path = Json::array();
    for (const Vec3& point : implant.path_mm) path.push_back(point_json(point));
    list.push_back({{"kind", name_of(implant.kind)},
                    {"ends_mm", {path.front(), path.back()}},
                    {"has_head", implant.has_head},
                    {"diameter_mm", rounded(implant.diameter_mm)},
                    {"length_mm", rounded(implant.length_mm)},
                    {"leaves_field", implant.leaves_field},
                    {"path_mm", path}});
  }
  return list;
}

}  // namespace conestream
