#include "simulator/flaws.hpp"

#include <algorithm>
#include <cmath>

#include "core/image.hpp"
#include "simulator/noise.hpp"

namespace conestream {

std::vector<Defect> typical_defects(int columns, int rows, std::uint64_t seed) {
  constexpr int kKinds = 5, kClusterSide = 3;
  const Noise noise(seed);
  std::uint64_t draws = 0;
  const auto below = [&](int end) { return static_cast<int>(noise.uniform(draws++) * end); };

  std::vector<Defect> defects;
  const auto add_block = [&](Rectangle block, Defect::Kind kind) {
    for (int row = block.row; row < std::min(rows, block.row + block.height); ++row) {
      for (int column = block.column; column < std::min(columns, block.column + block.width); ++column) {
        defects.push_back({column, row, kind});
      }
    }
  };
  for (int index = 0; index < columns * rows / 2000; ++index) {
    add_block({below(columns), below(rows), 1, 1}, static_cast<Defect::Kind>(index % kKinds));
  }
  for (const Defect::Kind kind : {Defect::Kind::dead, Defect::Kind::weak}) {
    add_block({below(columns), below(rows), kClusterSide, kClusterSide}, kind);
  }
  add_block({columns / 8 + below(columns / 4), 0, 1, rows}, Defect::Kind::dead);
  add_block({columns / 2, rows / 8 + below(rows / 4), columns, 1}, Defect::Kind::dead);
  return defects;
}

Geometry with_sway(Geometry geometry, double sway_mm) {
  constexpr Vec3 kUp{0, 0, 1};
  for (Pose& pose : geometry.poses) {
    const double angle = std::atan2(pose.source.x, -pose.source.y);
    const Vec3 along{std::cos(angle), std::sin(angle), 0}, toward = cross(kUp, along);
    const auto wave = [&](int harmonic, double phase) { return sway_mm * std::sin(harmonic * angle + phase); };
    pose.source = pose.source + (wave(2, 0.3) * along + wave(1, 2) * toward + wave(3, 1) * kUp) / 2;
    pose.center = pose.center + (0.8 * wave(1, 1.2) + 0.2 * wave(5, 0)) * along + wave(2, 2.5) / 2 * toward +
                  (0.8 * wave(2, 0) + 0.2 * wave(7, 1)) * kUp;
    for (Vec3* step : {&pose.column_step, &pose.row_step}) *step = rotated(*step, toward, radians(wave(1, 0) / 10));
  }
  geometry.circle.reset();
  return geometry;
}

}  // namespace conestream
