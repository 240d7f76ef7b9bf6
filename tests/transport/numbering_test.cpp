#include "transport/dialects/numbering/numbering.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/refusal.hpp"

namespace conestream::test {
namespace {

using ::testing::ElementsAre;

constexpr int kViews = 90;
constexpr double kStepDeg = 4, kFrameS = 0.03;

Setup scanner() {
  Setup setup;
  setup.geometry.poses.resize(kViews);
  setup.geometry.angles_deg = even_angles(kViews, 0, kStepDeg);
  return setup;
}

/// Stands between a numbering and the truth, which each frame carries as its size: the scan in rows, the view in
/// columns.
class Witness {
 public:
  struct Scan {
    std::string name;
    bool doubted = false, right = true;
    int views = 0, true_scan = 0;
  };

  MessageSink sink() {
    return [this](const Message& message) { std::visit([&](const auto& each) { on(each); }, message); };
  }

  /// Such as "90 right", "89 shifted" or "89 doubted".
  std::vector<std::string> verdicts() const {
    std::vector<std::string> all;
    all.reserve(scans.size());
    for (const Scan& scan : scans) {
      all.push_back(fmt::format("{} {}", scan.views, scan.doubted ? "doubted" : scan.right ? "right" : "shifted"));
    }
    return all;
  }

  std::vector<Scan> scans;

 private:
  Scan& newest(const std::string& name) { return *std::ranges::find(scans.rbegin(), scans.rend(), name, &Scan::name); }

  void on(const StartMessage& start) { scans.push_back({start.scan, !start.doubt.empty()}); }
  void on(const EndMessage& end) { newest(end.scan).doubted &= !end.lifts_doubt; }
  void on(const FrameMessage& message) {
    Scan& scan = newest(message.scan);
    if (scan.views++ == 0) scan.true_scan = message.frame.rows;
    scan.right &= message.index == message.frame.columns && scan.true_scan == message.frame.rows;
  }
};

/// A sender with a running counter.
class Camera {
 public:
  Camera(std::unique_ptr<Numbering> numbering, std::int64_t first) : counter(first), numbering_(std::move(numbering)) {}

  Camera& scan(const std::vector<int>& lost = {}, int views = kViews) {
    ++scans_;
    for (int view = 0; view < views; ++view, ++counter) {
      wait(kFrameS);
      if (std::ranges::count(lost, view) == 0) send(counter, scans_, view);
    }
    return *this;
  }

  void send(std::int64_t number, int scan, int view) {
    silence_s_ = 0;
    numbering_->add({number,
                     {.columns = view, .rows = scan},
                     stamps ? std::optional(time_s_) : std::nullopt,
                     360.0 * scan + kStepDeg * view + 0.3,
                     is_area_detector});
  }

  Camera& wait(double seconds) {
    time_s_ += seconds;
    if (!backlogged) numbering_->hear_silence(silence_s_ += seconds);
    return *this;
  }

  void stop() { numbering_->hear_silence(INFINITY); }

  std::int64_t counter;
  bool stamps = true, backlogged = false, is_area_detector = false;

 private:
  std::unique_ptr<Numbering> numbering_;
  int scans_ = 0;
  double time_s_ = 0, silence_s_ = 0;
};

class Numberings : public ::testing::Test {
 protected:
  Camera by_pauses(std::int64_t first) { return {pause_numbering(scanner(), witness.sink()), first}; }
  Camera by_angles(std::int64_t first) { return {angle_numbering(scanner(), witness.sink()), first}; }
  Camera fixed(std::int64_t first) { return {fixed_numbering(scanner(), first, witness.sink()), first}; }

  Witness witness;
};

TEST_F(Numberings, AProvenScanAnchorsThoseAfterIt) {
  by_pauses(1234).scan({40}).wait(3).scan({0, 1}).wait(3).scan({89}).scan({0}).scan().stop();
  EXPECT_THAT(witness.verdicts(), ElementsAre("89 right", "88 right", "89 right", "89 right", "90 right"));
}

TEST_F(Numberings, AFirstScanWithoutItsFirstFrameIsDoubtedAndSparesTheNext) {
  by_pauses(1234).scan({0}).wait(3).scan().wait(3).scan().stop();
  EXPECT_THAT(witness.verdicts(), ElementsAre("90 doubted", "90 right", "90 right"));
}

TEST_F(Numberings, TheScanAfterAnAbortDoesNotCompleteIt) {
  by_pauses(0).scan({}, 50).wait(3).scan().wait(30).scan({}, 70).wait(30).scan().stop();
  EXPECT_THAT(witness.verdicts(), ElementsAre("90 doubted", "90 right", "70 right", "90 right"));
}

TEST_F(Numberings, ACounterMayBeResetForEachScan) {
  Camera camera = by_pauses(1);
  for (const std::vector<int>& lost : {std::vector<int>{}, {0}, {89}, {}}) {
    camera.counter = 1;
    camera.scan(lost).wait(2);
  }
  EXPECT_THAT(witness.verdicts(), ElementsAre("90 right", "89 right", "89 right", "90 right"));
}

TEST_F(Numberings, AreaDetectorNeedsNoPauseIfItCountsFromOne) {
  Camera camera = by_pauses(1);
  camera.is_area_detector = true;
  camera.scan({40}).scan({0}).scan();
  EXPECT_THAT(witness.verdicts(), ElementsAre("89 right", "89 right", "90 right"));
}

TEST_F(Numberings, ADriverThatCountsFromZeroIsNotShiftedByALostFirstFrame) {
  Camera camera = by_pauses(0);
  camera.is_area_detector = true;
  camera.scan({0}).wait(3).scan().stop();
  EXPECT_THAT(witness.verdicts(), ElementsAre("90 doubted", "90 right"));
}

TEST_F(Numberings, TimeStampsShowPausesThatAQueueHides) {
  Camera camera = by_pauses(77);
  camera.backlogged = true;
  camera.scan().wait(2).scan().stop();
  EXPECT_THAT(witness.verdicts(), ElementsAre("90 right", "90 right"));
}

TEST_F(Numberings, FixedScansWaitForTheirStragglers) {
  Camera camera = fixed(0);
  std::vector<int> order(3 * kViews);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  for (auto at = order.begin(); at + 20 <= order.end(); at += 20) std::shuffle(at, at + 20, random);
  for (const int number : order) {
    camera.send(number, number / kViews, number % kViews);
    for (std::size_t scan = 0; scan + 1 < witness.scans.size(); ++scan) ASSERT_EQ(witness.scans[scan].views, kViews);
  }
  EXPECT_THAT(witness.verdicts(), ElementsAre("90 right", "90 right", "90 right"));
}

TEST_F(Numberings, ASenderThatBeginsAgainFillsNoHolesOfTheScanBefore) {
  Camera camera = fixed(5);
  camera.scan({0, 30}).wait(1).counter = 5;
  camera.scan().stop();
  EXPECT_THAT(witness.verdicts(), ElementsAre("88 right", "90 right"));
  EXPECT_THAT([&] { camera.send(4, 0, 0); }, is_refused_with("--first-frame"));
}

TEST_F(Numberings, AnglesNeedNoPauses) {
  by_angles(999).scan({0, 1, 89}).scan({}, 30).scan({0}).stop();
  EXPECT_THAT(witness.verdicts(), ElementsAre("87 right", "30 right", "89 right"));
}

TEST_F(Numberings, NoLossShiftsAScanInSilence) {
  int scans = 0, doubted = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    const auto one_in = [&](int count) { return random() % count == 0; };
    witness = {};
    const std::int64_t first = one_in(3) ? random() % 2 : random() % 5000;
    Camera camera = seed % 4 == 0 ? fixed(first) : seed % 4 == 1 ? by_angles(first) : by_pauses(first);
    camera.stamps = one_in(2);
    camera.is_area_detector = first > 0;
    for (int scan = 0; scan < 6; ++scan) {
      std::vector<int> lost;
      for (const int view : {0, 1, 2 + static_cast<int>(random() % 86), 88, 89}) {
        if (one_in(5)) lost.push_back(view);
      }
      camera.scan(lost).wait(one_in(4) ? 0 : one_in(2) ? 2 : 30);
    }
    camera.stop();
    for (const Witness::Scan& scan : witness.scans) {
      ASSERT_TRUE(scan.right || scan.doubted)
          << "seed " << seed << ": " << ::testing::PrintToString(witness.verdicts());
      ++scans, doubted += scan.doubted;
    }
  }
  EXPECT_LT(doubted, scans / 4) << "doubting everything would be no answer";
}

}  // namespace
}  // namespace conestream::test
