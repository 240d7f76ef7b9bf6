#include <gmock/gmock.h>

#include <random>
#include <set>

#include "journal/journalled_scan.hpp"
#include "tests/support/service_bench.hpp"

namespace conestream::test {
namespace {

using namespace std::chrono_literals;

constexpr int kSchedules = 1000, kSchedulesPerFolder = 50;

enum class Fault { none, garbage, wrong_size, pause, crash };

/// A message, or something that happens in its place.
struct Step {
  std::optional<Message> message;
  Fault fault = Fault::none;
};

/// What a bad link and a bad day make of one scan.
class Schedule {
 public:
  Schedule(int seed, const Simulator& scanner) : name(std::to_string(seed)), random_(seed) {
    add_frames(scanner);
    for (int swaps = happens(0.5) ? below(40) : 0; swaps > 0; --swaps) {
      std::swap(steps[below(steps.size())], steps[below(steps.size())]);
    }
    if (happens(0.8)) steps.insert(steps.begin(), {StartMessage{name}});
    for (const Fault fault : {Fault::garbage, Fault::wrong_size, Fault::pause, Fault::crash}) {
      while (happens(0.2)) insert({{}, fault});
    }
    if (happens(0.2)) insert({EndMessage{name}});
    while (happens(0.6)) steps.push_back({EndMessage{name}});
  }

  std::string name;
  std::vector<Step> steps;
  std::map<int, FrameMessage> survivors;

 private:
  bool happens(double chance) { return static_cast<double>(random_() % 1000) < 1000 * chance; }
  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  /// Never before the first frame, where an end message would report a scan of nothing.
  void insert(Step step) {
    const auto is_frame = [](const Step& each) { return each.message && each.message->index() == 1; };
    const auto after_first = std::ranges::find_if(steps, is_frame) + 1;
    steps.insert(after_first + below(steps.end() - after_first + 1), std::move(step));
  }

  void add_frames(const Simulator& scanner) {
    const int views = happens(0.25) ? 1 + below(kFewViews) : kFewViews;
    const double loss = happens(0.5) ? 0 : 0.01 * below(30);
    const bool measures_angles = happens(0.3);
    for (int view = 0; view < views; ++view) {
      if (happens(loss) && !(view == views - 1 && survivors.empty())) continue;
      FrameMessage message{.scan = name, .index = view, .frame = scanner.frame(view)};
      if (measures_angles) message.angle_deg = view * 360.0 / kFewViews + 0.01 * (below(41) - 20);
      if (!survivors.empty() && happens(0.01)) {
        message.frame = scanner.dark(view);
      } else {
        survivors[view] = message;
      }
      for (bool again = true; again; again = happens(0.1)) steps.push_back({message});
    }
  }

  std::mt19937 random_;
};

/// As `reconstruct` does it.
Reconstruction reconstruct(Reconstructor& stored, const std::map<int, FrameMessage>& frames) {
  stored.begin();
  for (const auto& [view, each] : frames) stored.add({view, [frame = each.frame] { return frame; }, each.angle_deg});
  return stored.finish();
}

class FaultSchedules : public ::testing::Test {
 protected:
  void play(const Schedule& schedule) {
    for (const auto& [message, fault] : schedule.steps) {
      ScanService& service = bench->service;
      if (message) service.receive(*message);
      if (fault == Fault::garbage) service.reject("garbage");
      if (fault == Fault::wrong_size) service.receive(FrameMessage{schedule.name, {}, 3, water().frame(0)});
      if (fault == Fault::pause) service.tick(ScanService::Clock::now() + 11s);
      if (fault == Fault::crash) {
        bench->wait_for_journal(schedule.name);
        bench.emplace(std::vector{scanner.setup()}, settings);
      }
    }
    bench->service.tick(ScanService::Clock::now() + 11s);
  }

  void check(const Schedule& schedule) {
    const std::string id = bench->monitor.holding(schedule.name).value().id;
    const nlohmann::json report = bench->report(id);
    const Reconstruction expected = reconstruct(stored, schedule.survivors);
    ASSERT_EQ(report["missing_views"], nlohmann::json(expected.missing_views));
    ASSERT_EQ(report["status"], name_of(expected.status()));
    ++statuses[expected.status()];
    if (expected.status() != ScanStatus::failed) {
      ASSERT_LT(largest_difference(bench->volume(id), expected.volume), kRounding);
    }
    std::set<std::size_t> journalled;
    for (const FrameMessage& each : read_journalled_scan(settings.folder->path / id / ScanJournal::kFile).frames) {
      journalled.insert(fingerprint(each));
    }
    for (const auto& [view, each] : schedule.survivors) ASSERT_TRUE(journalled.contains(fingerprint(each))) << view;
  }

  void start_afresh() {
    bench.reset();
    settings = {};
    bench.emplace(std::vector{scanner.setup()}, settings);
  }

  const Simulator scanner = tiny_scanner(kWaterPerMm, minute_setup());
  Reconstructor stored{scanner.setup(), BackendKind::cpu, Reconstructor::Feed::stored};
  BenchSettings settings;
  std::optional<ServiceBench> bench;
  std::map<ScanStatus, int> statuses;
};

TEST_F(FaultSchedules, TheLastRevisionIsTheReconstructionOfTheSurvivors) {
  for (int seed = 0; seed < kSchedules; ++seed) {
    if (seed % kSchedulesPerFolder == 0) start_afresh();
    const Schedule schedule(seed, scanner);
    play(schedule);
    ASSERT_NO_FATAL_FAILURE(check(schedule)) << "seed " << seed;
  }
  for (const ScanStatus status : {ScanStatus::complete, ScanStatus::degraded, ScanStatus::failed}) {
    EXPECT_GT(statuses[status], kSchedules / 20) << name_of(status);
  }
}

TEST_F(FaultSchedules, TheReportsAccountForEveryMessage) {
  start_afresh();
  std::size_t sent = 0, reported = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Schedule schedule(seed, scanner);
    std::erase_if(schedule.steps, [](const Step& step) { return step.fault == Fault::crash; });
    play(schedule);
    sent += std::ranges::count_if(schedule.steps, [](const Step& step) { return step.fault != Fault::pause; });
  }
  bench->views("last", scanner, 0, kFewViews);
  for (const std::string& id : bench->ids()) reported += bench->report(id)["messages"]["total"].get<std::size_t>();
  EXPECT_EQ(reported, sent + kFewViews);
}

}  // namespace
}  // namespace conestream::test
