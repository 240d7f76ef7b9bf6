#include <fmt/format.h>
#include <gmock/gmock.h>

#include "io/images/image_file.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/simulated_scan.hpp"
#include "tests/support/with_files.hpp"
#include "tools/scan_files.hpp"

namespace conestream::test {
namespace {

constexpr int kViews = 100;
using Naming = std::function<std::string(int view)>;

std::string clock_name(int second, int hours_on_the_dial = 24) {
  const int hour = second / 3600 % hours_on_the_dial;
  return fmt::format("t{:02}-{:02}-{:02}", hours_on_the_dial == 12 && hour == 0 ? 12 : hour, second / 60 % 60,
                     second % 60);
}

class OrderOfFrames : public WithFiles {
 protected:
  static conestream::Setup scanner(double first_deg, double step_deg) {
    conestream::Setup setup = small_carm(32, kViews, 360);
    setup.geometry = circular_geometry(kCarm, even_angles(kViews, first_deg, step_deg), setup.detector);
    return setup;
  }

  /// A function that reads the frames under these names, and expects each to be its view's.
  auto reading(const Naming& name, const conestream::Setup& setup = scanner(0, 2), const Phantom& phantom = chest(200),
               const std::function<Frame(const Simulator&, int)>& frame = &Simulator::frame) {
    const auto simulator = std::make_shared<Simulator>(setup, phantom, Exposure{.flicker = 0.05});
    const std::filesystem::path path = folder / std::to_string(folders_++);
    std::filesystem::create_directory(path);
    for (int view = 0; view < kViews; ++view) write_image(path / (name(view) + ".tif"), frame(*simulator, view));
    return [=] {
      const ScanFiles files(path, simulator->setup());
      int misplaced = 0;
      for (int view = 0; view < kViews; ++view)
        misplaced += to_image(files.read(view)) != to_image(frame(*simulator, view));
      EXPECT_EQ(misplaced, 0) << name(1);
    };
  }

 private:
  int folders_ = 0;
};

TEST_F(OrderOfFrames, FollowsAnIndexWhereverItStands) {
  reading([](int view) { return fmt::format("v_{}uA_{:04}", 98 + view * 7 % 5, view); })();
  reading([](int view) { return fmt::format("v_{:.1f}deg_{}", 50 - 2.3 * view, view + 1); })();
  reading([](int view) { return fmt::format("v-{:04}", (9950 + view) % 10'000); })();
}

TEST_F(OrderOfFrames, FollowsAClockPastMidnightAndPastOne) {
  reading([](int view) { return clock_name(86'300 + 3 * view); }, scanner(0, 3.6))();
  reading([](int view) { return clock_name(46'700 + 3 * view, 12); })();
  reading([](int view) { return clock_name(35'900 + 3 * view); })();
  reading([](int view) { return fmt::format("t{:09}", view < 40 ? 235'958'000 + 50 * view : 50 * (view - 40)); })();
}

TEST_F(OrderOfFrames, FollowsAnglesThatAreTheGeometrys) {
  reading([](int view) { return fmt::format("v_{}", 2 * view - 100); }, scanner(-100, 2))();
  reading([](int view) { return fmt::format("v{:+.2f}", 100 - 2.05 * view); }, scanner(100, -2.05))();
  reading([](int view) { return fmt::format("v_{}", -2 * view); })();
  reading([](int view) { return fmt::format("v_{}", (300 + 2 * view) % 360); }, scanner(300, 2))();
}

TEST_F(OrderOfFrames, IsRefusedIfTheNamesLeaveItInDoubt) {
  EXPECT_THAT(reading([](int view) { return fmt::format("v_{}", 2 * view - 100); }), is_refused_with("order", "signs"));
  EXPECT_THAT(reading([](int view) { return fmt::format("v_{}_{}", kViews - view, view); }),
              is_refused_with("order", "index"));
}

TEST_F(OrderOfFrames, IsRefusedIfNeighboursDoNotLookAlike) {
  EXPECT_THAT(reading([](int view) { return fmt::format("v_{}uA_{}", 90 + view * view % 17, 3 * view); }),
              is_refused_with("wrong order"));
  EXPECT_THAT(reading([](int view) { return fmt::format("v_{}", (300 + 2 * view) % 360); }),
              is_refused_with("wrong order"));
}

TEST_F(OrderOfFrames, IsNotDoubtedForAPlainObjectOrForBrokenFrames) {
  const Naming by_time = [](int view) { return fmt::format("t{}", 5000 + 33 * view); };
  for (const double step_deg : {2.0, 3.6}) {
    reading(by_time, scanner(0, step_deg), water_cylinder(150))();
    reading(by_time, scanner(0, step_deg), shepp_logan(200))();
    reading(by_time, scanner(0, step_deg), chest(400))();
    reading(by_time, scanner(0, step_deg), chest(200), [](const Simulator& scan, int view) {
      return view % 9 == 4 ? scan.dark(view) : scan.frame(view > 50 && view < 60 ? 50 : view);
    })();
  }
}

}  // namespace
}  // namespace conestream::test
