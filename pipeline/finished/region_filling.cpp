#include "pipeline/finished/region_filling.hpp"

#include <tbb/parallel_for.h>

#include <cmath>

#include "core/error.hpp"
#include "pipeline/finished/region_grower.hpp"
#include "stages/regions/distances.hpp"

namespace conestream {

void fill_in(const Mask& mask, const Box& bounds, double ball_mm) {
  constexpr int kWidestBall = 64;  // In voxels.
  // A little more than half, so that rounding cannot decide about a voxel that is exactly at that distance.
  const double radius = ball_mm / 2 * 1.001, square = radius * radius;
  Box room = bounds;
  for (int axis = 0; axis < 3; ++axis) {
    const double voxel_mm = mask.grid.voxel_mm()[axis];
    if (ball_mm > kWidestBall * voxel_mm) {
      throw InputError("a fill of {:g} mm is more than the limit of {} voxels", ball_mm, kWidestBall);
    }
    const int margin = static_cast<int>(radius / voxel_mm) + 1;
    room.first[axis] -= margin;
    room.last[axis] += margin;
  }
  const GrowRequest from_corner{.seeds = {{0, 0, 0}}, .range = {{std::nextafter(square, HUGE_VAL), HUGE_VAL}}};
  const Mask ball_centres = RegionGrower().grow(squared_distances(mask, room, radius), from_corner).mask;
  const Volume from_centres = squared_distances(ball_centres, Box::around(ball_centres.grid), radius);

  auto* words = static_cast<Word*>(mask.data.get());
  tbb::parallel_for(bounds.first[2], bounds.last[2] + 1, [&](int k) {
    for (int j = bounds.first[1]; j <= bounds.last[1]; ++j) {
      const float* row =
          &from_centres.voxels<float>()[from_centres.grid.offset(0, j - room.first[1], k - room.first[2])];
      for (int i = bounds.first[0]; i <= bounds.last[0]; ++i) {
        if (row[i - room.first[0]] > square)
          words[mask.layout.word_of({i, j, k})] |= Word{1} << mask.layout.bit_of({i, j, k});
      }
    }
  });
}

}  // namespace conestream
