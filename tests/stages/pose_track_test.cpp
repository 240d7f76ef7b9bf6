#include "stages/tracking/pose_track.hpp"

#include <gtest/gtest.h>

#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

TEST(PoseTrack, OneWrongReadingMakesNoTrackerLate) {
  const auto setup = Scanner().setup();
  const int views = setup.geometry.views();
  for (const int wrong : {0, 1, 4, views / 2, views - 2, views - 1}) {
    FrameWhereabouts frames;
    for (int view = 0; view < views; ++view)
      frames[view] = {setup.geometry.poses[view], setup.geometry.angles_deg[view]};
    frames[wrong].angle_deg = setup.geometry.angles_deg[wrong] + 0.5;
    EXPECT_EQ(PoseTrack(setup, frames).lag().frames, 0) << wrong;
  }
}

}  // namespace
}  // namespace conestream::test
