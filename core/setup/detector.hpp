#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/geometry/pose.hpp"
#include "core/image.hpp"
#include "core/scan/findings.hpp"

namespace conestream {

enum class Values { intensity, line_integrals };

/// What the panel reads without X-rays and with nothing in the beam. Each image has the detector's size.
struct FlatField {
  Image<float> dark;              ///< Empty means 0.
  Image<float> flat;              ///< Dark level included. Empty until the stream brings one.
  std::optional<double> dose;     ///< The flat's. Without it, a frame's dose says nothing.
  std::vector<Finding> findings;  ///< What came up as it was averaged. Every volume that uses it gets them.

  bool operator==(const FlatField&) const = default;
};

/// One kind of trap in the panel, which holds back part of each frame's signal and releases it in later frames.
struct LagTerm {
  double share = 0;  ///< Of a frame's signal, summed over all the later frames.
  double decay = 0;  ///< Each frame gets this much of what the frame before it got.

  bool operator==(const LagTerm&) const = default;
};

/// Describes frames as they are delivered.
struct Detector {
  int columns = 0, rows = 0;
  std::array<double, 2> pixel_mm{};
  Values values = Values::intensity;
  FlatField flat_field;
  Image<std::uint8_t> bad_pixels;  ///< Non-zero is bad. Empty means none.
  std::optional<Rectangle> air_region;
  Orientation orientation;  ///< Already folded into the geometry's poses.
  int binning = 1;
  std::vector<double> doses;            ///< One a view, or none. They are for frames that do not state their own.
  std::optional<Rectangle> open_field;  ///< The pixels that the collimator leaves open.
  std::optional<double> saturation;     ///< A raw reading at this level or above says only that it is that bright.
  std::vector<LagTerm> lag;

  bool operator==(const Detector&) const = default;
};

}  // namespace conestream
