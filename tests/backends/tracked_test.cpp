#include "tests/support/streaming.hpp"

namespace conestream::test {
namespace {

class Tracked : public StreamedScans {};

TEST_P(Tracked, ScansShareTheirBuffersWithOrdinaryOnesAndSpoilNoResult) {
  auto swaying = scanner.setup();
  swaying.geometry.circle.reset();
  swaying.geometry.angles_deg.clear();
  for (int view = 0; view < 120; ++view) swaying.geometry.poses[view].source.z += 2 * std::sin(view / 10.0);
  const auto steady_frames = exact_frames(scanner.setup(), phantom), swaying_frames = exact_frames(swaying, phantom);
  const Volume steady = stored(scanner.angles).volume, swayed = reconstruct(swaying, swaying_frames, GetParam()).volume;

  for (const int slabs : {1, 3}) {
    Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live, slabs);
    std::vector<std::pair<Volume, Volume>> made_and_expected;
    for (int round = 0; round < 2; ++round) {
      reconstructor.begin();
      for (const int view : range(0, 120)) {
        Projection projection = projection_of(swaying_frames, view);
        projection.pose = swaying.geometry.poses[view];
        reconstructor.add(std::move(projection));
      }
      made_and_expected.emplace_back(reconstructor.finish().volume, swayed);
      made_and_expected.emplace_back(stream(reconstructor, steady_frames, range(0, 120)).volume, steady);
    }
    for (const auto& [made, expected] : made_and_expected) {
      EXPECT_LT(largest_difference_hu(made, expected), rounding_hu()) << slabs;
    }
  }
}

RUN_ON_BOTH_BACKENDS(Tracked);

}  // namespace
}  // namespace conestream::test
