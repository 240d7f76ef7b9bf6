#include "pipeline/refine/body/body_level.hpp"

#include <algorithm>

namespace conestream {
namespace {

// Shares of the bulk's value. For water they reach from fatty tissue to plastics.
constexpr float kLightest = 0.93F, kDensest = 1.2F;

}  // namespace

Level level_for(float rim, const BodySize& size, const ScanShape& shape) {
  // Near the skin the views still say more than a guess does, since what lies beyond the field is then mostly fat.
  constexpr double kDeepInside = 1.5;
  const bool is_deep_inside = size.is_all_around && 2 * size.mean_radius_mm > kDeepInside * shape.field_width_mm;
  if (!is_deep_inside || !size.is_sure_of_bulk) return {rim};
  constexpr float kLung = 0.6F;  // A rim that is lighter still has not drifted there.
  const auto bulk = static_cast<float>(size.per_mm);
  return {.tissue = std::clamp(rim, bulk, kDensest * bulk),
          .lift = rim > kLung * bulk ? std::max(kLightest * bulk - rim, 0.0F) : 0};
}

LevelDoubt doubt_in_level(float rim, const BodySize& size, const ScanShape& shape) {
  if (!size.is_all_around) return LevelDoubt::none;
  constexpr double kLightestShare = 0.75;
  const double share = rim / size.per_mm;
  const bool is_as_taken = !size.is_sure_of_bulk || (share > kLightestShare && share < kDensest);
  return is_as_taken && size.mean_radius_mm < shape.field_width_mm ? LevelDoubt::small : LevelDoubt::large;
}

}  // namespace conestream
