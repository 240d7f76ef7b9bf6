#pragma once

#include "pipeline/refine/body/body_size.hpp"

/// If a body surrounds the field, a larger and lighter one casts almost the same shadows. The level of all values then
/// rests on what the body is taken to be made of.
namespace conestream {

/// For the next round of the body's fit, as in ShapeBody.
struct Level {
  float tissue = 0, lift = 0;
};

/// `rim` is what the tissue just inside the field reads now.
Level level_for(float rim, const BodySize& size, const ScanShape& shape);

enum class LevelDoubt {
  none,   ///< Some view sees air beside the body.
  small,  ///< Tens of HU.
  large,  ///< The field is under half as wide as the body, or its rim is not what the body was taken to be.
};

LevelDoubt doubt_in_level(float rim, const BodySize& size, const ScanShape& shape);

}  // namespace conestream
