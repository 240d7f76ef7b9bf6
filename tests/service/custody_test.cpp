// Seeded days on which several senders use the same few names at once. No scan may be mixed with another, or lost.
#include <gmock/gmock.h>

#include <deque>
#include <list>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "tests/support/senders.hpp"

namespace conestream::test {
namespace {

using namespace std::chrono_literals;

constexpr int kDays = 50, kSenders = 3, kScansPerSender = 3;

/// The frames of each patient, and whose each frame is.
struct Patients {
  std::vector<std::vector<FrameMessage>> frames;
  std::map<std::size_t, int> owner_of_print;
  Setup setup = tiny_scanner(kWaterPerMm, minute_setup()).setup();

  Patients() : frames(kSenders * kScansPerSender) {
    for (int patient = 0; patient < std::ssize(frames); ++patient) {
      const Simulator scanner = tiny_scanner(kWaterPerMm + 0.001 * patient, minute_setup());
      for (int view = 0; view < kFewViews; ++view) {
        frames[patient].push_back({.index = view, .frame = scanner.frame(view)});
        owner_of_print[fingerprint(frames[patient].back())] = patient;
      }
    }
  }
};

const char* position_of(int patient) { return patient % 2 == 0 ? "FFS" : "HFP"; }

class Day {
 public:
  /// On a rough day, senders without a token reconnect too, and some of their starts are cancelled.
  Day(int seed, const Patients& patients, bool is_rough)
      : patients_(patients), is_rough_(is_rough), bench_({patients.setup}), random_(seed) {
    for (int number = 0; number < kSenders; ++number) {
      Script& script = scripts_.emplace_back(Script{Sender(bench_)});
      const bool signs = happens(0.5);
      for (int scan = 0; scan < kScansPerSender; ++scan) plan_scan(script, number * kScansPerSender + scan, signs);
    }
  }

  void play() {
    while (!scripts_.empty()) {
      const auto script = std::next(scripts_.begin(), below(scripts_.size()));
      for (int burst = 1 + below(8); burst > 0 && !script->steps.empty(); --burst) {
        script->steps.front()(script->sender);
        script->steps.pop_front();
      }
      if (script->steps.empty()) scripts_.erase(script);
    }
    bench_.service.tick(ScanService::Clock::now() + 1h);
  }

  void check() const {
    std::map<int, std::set<int>> views_kept;
    std::set<int> complete;
    for (const std::string& id : bench_.ids()) {
      const nlohmann::json report = bench_.report(id);
      std::set<int> owners;
      for (const FrameMessage& frame : read_journal(bench_.archive.root() / id / ScanJournal::kFile).frames) {
        const int owner = patients_.owner_of_print.at(fingerprint(frame));
        owners.insert(owner);
        views_kept[owner].insert(frame.index);
      }
      ASSERT_EQ(owners.size(), 1) << id << " is mixed: " << ::testing::PrintToString(owners) << report["patient"];
      const int patient = *owners.begin();
      if (is_rough_ && report["patient"].empty() && report["status"] == "failed") continue;
      ASSERT_EQ(report["patient"].value("patient_id", ""), std::to_string(patient)) << id;
      ASSERT_EQ(report["patient_position"], position_of(patient)) << id;
      if (report["status"] == "complete") complete.insert(patient);
    }
    ASSERT_EQ(views_kept, views_sent_);
    if (is_rough_) return;  // Its scans may have been kept apart in pieces.
    for (const auto& [patient, views] : views_sent_) {
      ASSERT_EQ(complete.contains(patient), views.size() == kFewViews) << "patient " << patient;
    }
  }

 private:
  struct Script {
    Sender sender;
    std::deque<std::function<void(Sender&)>> steps;
  };

  bool happens(double chance) { return static_cast<double>(random_() % 1000) < 1000 * chance; }
  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  void plan_scan(Script& script, int patient, bool signs) {
    const std::string name = happens(0.7) ? "frames" : "other", token = signs ? std::to_string(patient) : "";
    const StartMessage start{.scan = name,
                             .patient_position = position_of(patient),
                             .record = {.patient_id = std::to_string(patient)},
                             .token = token};
    const auto send = [&](const Message& message) {
      script.steps.emplace_back([=](Sender& sender) { sender.send(message); });
    };
    script.steps.emplace_back([=](Sender& sender) { sender.use_token(token); });
    if (is_rough_ && happens(0.2))
      send(StartMessage{.scan = name, .record = {.patient_id = "cancelled"}, .token = "c" + std::to_string(patient)});
    send(start);
    std::vector<int> order(kFewViews);
    std::iota(order.begin(), order.end(), 0);
    if (happens(0.3)) std::ranges::shuffle(order, random_);
    if (happens(0.25)) order.resize(1 + below(kFewViews));
    const double loss = happens(0.3) ? 0.1 : 0;
    std::vector<Message> so_far{start};
    for (const int view : order) {
      if (view != order.back() && happens(loss)) continue;
      if (!signs && !is_rough_ && happens(0.03)) send(start);
      if ((signs || is_rough_) && happens(0.03)) script.steps.emplace_back(&Sender::reconnect);
      FrameMessage frame = patients_.frames[patient][view];
      frame.scan = name;
      script.steps.emplace_back([=, this](Sender& sender) {
        // The sender library also sends a scan anew if it can no longer be resumed.
        if (signs && !bench_.monitor.holding_with_token(token).value().is_resumable) {
          for (const Message& message : so_far) sender.send(message);
        }
        sender.send(frame);
      });
      if (happens(0.05)) send(frame);
      so_far.emplace_back(frame);
      views_sent_[patient].insert(view);
    }
    if (happens(0.7)) send(EndMessage{name});
  }

  const Patients& patients_;
  bool is_rough_;
  ServiceBench bench_;
  std::mt19937 random_;
  std::list<Script> scripts_;
  std::map<int, std::set<int>> views_sent_;
};

TEST(Custody, SeveralSendersAreNeverMixedOrLost) {
  const Patients patients;
  for (int seed = 0; seed < kDays; ++seed) {
    Day day(seed, patients, seed % 2 == 1);
    day.play();
    ASSERT_NO_FATAL_FAILURE(day.check()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace conestream::test
