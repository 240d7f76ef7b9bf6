#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/image.hpp"

// The inner loop of the axis calibration. calib/axis/epipolar.hpp says what it is for.
namespace conestream::cpu {

/// A half plane around a baseline. It meets a picture in a straight line that starts at the baseline's pixel.
struct HalfPlane {
  float cosine = 1, sine = 0;  ///< Of its angle around the baseline.
  int samples = 0;             ///< They must all lie on the picture, or within a few pixels of it.
};

/// Where the half planes' samples lie. Each member is (column, row, 1) times some factor. Sample i, counted from 1, is
/// at `start` + i (`step` + cosine `step_by_cosine` + sine `step_by_sine`).
struct HalfPlaneLines {
  std::array<float, 3> start, step, step_by_cosine, step_by_sine;
};

/// For each half plane, the weighted sum of how much its samples differ from those of the one before. The last comes
/// before the first. A sum fades out towards the end of the shorter line. `weights` has one for each sample.
void sum_changes(const Image<std::uint16_t>& picture, const HalfPlaneLines& lines, std::span<const HalfPlane> planes,
                 std::span<const float> weights, std::span<float> changes);

}  // namespace conestream::cpu
