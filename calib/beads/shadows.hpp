#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "calib/bead.hpp"
#include "core/image.hpp"
#include "stages/filter/virtual_detector.hpp"

namespace conestream {

/// A place on the detector, in pixels.
struct Spot {
  double column = 0, row = 0;

  Spot operator+(Spot other) const { return {column + other.column, row + other.row}; }
  Spot operator-(Spot other) const { return {column - other.column, row - other.row}; }
  double length() const { return std::sqrt(column * column + row * row); }
};

inline Spot spot_of(Vec3 point, const Panel& panel) {
  const auto [column, row] = panel.pose.project(point, panel.columns, panel.rows);
  return {column, row};
}

/// Where a bead's shadow should be.
struct Shadow {
  Spot center;
  Spot radius;  ///< In columns and in rows.

  /// From the centre to a spot, in radii.
  Spot radii_to(Spot spot) const { return {(spot - center).column / radius.column, (spot - center).row / radius.row}; }
};

std::vector<Shadow> shadows_of(const std::vector<Bead>& beads, const Panel& panel);

/// The round spots in line integrals that have about the size of these shadows, wherever they are, to about a pixel.
/// Ridges and edges, as of a plastic body, do not count.
std::vector<Spot> find_spots(const Image<float>& integrals, const std::vector<Shadow>& shadows);

/// Whether a shadow lies wholly on the panel and overlaps no other.
bool is_clear(const std::vector<Shadow>& shadows, std::size_t index, int columns, int rows);

struct MeasuredSpot {
  Spot center;
  double error = 0;  ///< Standard, in pixels.
};

/// Fits the projection of a ball, on a curved background, to a clear shadow. Gives nothing if no ball is there.
std::optional<MeasuredSpot> measure_shadow(const Image<float>& integrals, const std::vector<Shadow>& shadows,
                                           std::size_t index);

}  // namespace conestream
