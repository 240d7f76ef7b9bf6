#pragma once

#include <cmath>

#include "core/support/host_device.hpp"
#include "stages/filter/rectification.hpp"

/// Extends a row that the panel's edge cut off. The square of a uniform ellipse's projection is a parabola, so a tail
/// follows the parabola that has the row's value and slope at the edge, and the curvature of the whole row. That needs
/// no knowledge of the material or the scale.
///
/// A chest is no uniform ellipse. Its lungs flatten the row, and its wall makes the row rise towards the edge, so both
/// would call for far too long a tail. A tail that is too long does more harm than none, and one that is too short
/// does not. So curvature and slope have lower limits, which a uniform ellipse meets anyway.
namespace conestream {

/// Sums of a row's squared line integrals: all of them, and two windows at each end.
struct RowMoments {
  float all = 0;
  float all_squared = 0;               ///< The squares' squares.
  float outer[2] = {}, inner[2] = {};  ///< Left, then right.

  CONESTREAM_HD static int window(Span span) { return span.size() / 48 > 4 ? span.size() / 48 : 4; }

  CONESTREAM_HD void add(float integral, int column, Span span) {
    const float square = integral > 0 ? integral * integral : 0;
    const int width = window(span), depth[2] = {column - span.first, span.last - column};
    all += square;
    all_squared += square * square;
    if (depth[0] >= 2 * width && depth[1] >= 2 * width) return;
    for (int side = 0; side < 2; ++side) {
      outer[side] += depth[side] < width ? square : 0;
      inner[side] += depth[side] >= width && depth[side] < 2 * width ? square : 0;
    }
  }
};

struct Tail {
  float square = 0, slope = 0, curvature = 0, strength = 0;

  /// The line integral at a distance, in pixels, beyond the edge.
  CONESTREAM_HD float at(float distance) const {
    const float remaining = square - (slope + curvature * distance) * distance;
    return remaining > 0 ? strength * sqrtf(remaining) : 0;
  }
};

/// A residual's row has no body to go by. It fades out, so that the filter sees no step.
constexpr float kFadePixels = 8;
CONESTREAM_HD Tail fading_tail(float edge) { return {1, 1 / kFadePixels, 0, edge}; }

/// `edges` are the row's first and last values. The tail on `side` ends within `room` pixels.
CONESTREAM_HD Tail fit_tail(const RowMoments& moments, const float (&edges)[2], int side, Span span, float room) {
  // An edge that is this nearly air gets no tail, so an object that fits is left as it is.
  constexpr float kAir = 0.02F, kObject = 0.05F;
  const float width = RowMoments::window(span), length = span.size();
  if (edges[side] <= kAir || length < 4 * width) return {};
  const float far_edge = fmaxf(edges[1 - side], 0), square = edges[side] * edges[side];
  // A parabola's curvature follows from its mean, by Simpson's rule, and also from its spread about a straight line.
  const float mean = moments.all / length, tilt = square - far_edge * far_edge;
  const float by_mean = 6 * (mean - (square + far_edge * far_edge) / 2);
  const float by_spread = sqrtf(180 * fmaxf(moments.all_squared / length - mean * mean - tilt * tilt / 12, 0));
  // The spread is there for rows that lungs have flattened. In a row that bulges it counts for less, since metal adds
  // to it.
  const float curvature = fmaxf(by_mean, by_spread - fmaxf(by_mean, 0) / 3) / (length * length);
  // A centred ellipse has twice the least slope.
  const float measured = (moments.inner[side] - moments.outer[side]) / (width * width) + curvature * (2 * width - 1);
  const float slope = fmaxf(measured, curvature * length / 2);
  return {square, slope, fmaxf(curvature, (square - slope * room) / (room * room)),
          fminf((edges[side] - kAir) / (kObject - kAir), 1)};
}

}  // namespace conestream
