#include "core/geometry/pose.hpp"

#include <gtest/gtest.h>

#include "core/geometry/grid.hpp"

namespace conestream {
namespace {

constexpr Circle kCircle{500, 750};

TEST(Pose, AFrameIsUprightAsSeenFromTheSource) {
  const auto [column, row] = pose_on(kCircle, 0, {1.5, 3}).project({10, 0, 20}, 101, 51);
  EXPECT_NEAR(column, 50 + 10, 1e-9);
  EXPECT_NEAR(row, 25 - 10, 1e-9);
}

TEST(Pose, TransposeComesBeforeTheFlips) {
  // Upright, the point is 10 columns right and 10 rows up. Unflipped it is left; transposed, left is up.
  const Pose pose = pose_on(kCircle, 0, {3, 1.5}, {.transpose = true, .flip_columns = true});
  const auto [column, row] = pose.project({10, 0, 20}, 51, 101);
  EXPECT_NEAR(column, 25 - 10, 1e-9);
  EXPECT_NEAR(row, 50 - 10, 1e-9);
}

TEST(Pose, UprightUndoesEveryOrientation) {
  const Pose upright = pose_on(kCircle, 33, {1, 2});
  for (int bits = 0; bits < 8; ++bits) {
    const Orientation orientation{(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0};
    const Pose back = as_upright(as_delivered(upright, orientation), orientation);
    EXPECT_EQ(back.column_step, upright.column_step);
    EXPECT_EQ(back.row_step, upright.row_step);
  }
}

TEST(Grid, IndexAndPositionAreInverses) {
  const Grid grid = Grid::centered({5, 8, 3}, {1, 2, 0.5}, {10, -4, 7});
  EXPECT_LT(norm(grid.center() - Vec3{10, -4, 7}), 1e-12);
  EXPECT_LT(norm(grid.index_of(grid.position(1, 6.5, 2)) - Vec3{1, 6.5, 2}), 1e-12);
}

}  // namespace
}  // namespace conestream
