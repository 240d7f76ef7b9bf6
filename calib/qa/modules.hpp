#pragma once

#include <optional>
#include <string>

#include "calib/qa/body.hpp"

namespace conestream::qa {

/// A Catphan's modules. One has a place if it was seen, or if the others tell where it is, which may be out of sight.
struct Modules {
  std::string model;
  Place phantom;  ///< At its CTP404. Where the model is in doubt, that of the one that hangs more upright.
  /// Whether the modules follow each other as in the mirror image of the model. It takes two of them to tell.
  std::optional<bool> is_mirrored;
  std::optional<Place> sensitometry, gauge, low_contrast, uniformity;
};

/// Nothing if none of the modules is seen within `solid`.
std::optional<Modules> find_modules(const Sampler& volume, const Body& body, Stretch solid);

/// How far a phantom is turned from upright, clockwise in an axial picture.
double roll_deg_of(const Place& phantom, const Body& body);

}  // namespace conestream::qa
