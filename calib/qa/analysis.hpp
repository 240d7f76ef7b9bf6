#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/image.hpp"
#include "core/volume.hpp"
#include "io/images/plot.hpp"

/// Quality assurance: what the volume of a known phantom says about a scanner.
namespace conestream::qa {

struct Graph {
  std::string key, caption;
  Plot plot;
};

struct Picture {
  std::string caption;
  Image<float> hounsfield;
  float black = 0, white = 0;
};

struct Omission {
  std::string what, why;
};

struct Analysis {
  std::string phantom;
  Vec3 center_mm;  ///< In the world: of a Catphan's CTP404, or of the part of a cylinder that was measured.
  double tilt_deg = 0;
  std::optional<double> roll_deg;
  bool is_reversed = false;  ///< End for end.
  double pixel_mm = 0, slice_mm = 0;

  std::vector<std::string> modules;  ///< Those of a Catphan that were measured.
  std::vector<Omission> omissions;
  std::map<std::string, double, std::less<>> measures;  ///< By the keys that limits.cpp lists.
  std::set<std::string, std::less<>> unmeasurable;      ///< Their module is in the field, but gave no value for them.
  std::vector<Graph> graphs;
  std::vector<Picture> pictures;
  std::vector<std::string> warnings;

  /// A value that is not finite, such as a contrast over no noise, counts as unmeasurable.
  void set(std::string_view key, double value) {
    if (std::isfinite(value)) {
      measures.emplace(key, value);
    } else {
      unmeasurable.emplace(key);
    }
  }
};

/// Finds a Catphan or a water cylinder in a volume of Hounsfield units in host memory, and measures what it shows.
/// Throws an InputError that says why if there is neither.
Analysis analyse_phantom(const Volume& volume);

}  // namespace conestream::qa
