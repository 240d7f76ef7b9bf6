#include "transport/scan_delivery.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <thread>
#include <utility>

#include "core/log.hpp"
#include "transport/dialects/dialect.hpp"
#include "transport/request_client.hpp"

namespace conestream {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

constexpr int kMostFruitlessPasses = 10;
constexpr auto kPollInterval = 20ms, kSettling = 200ms;
constexpr double kLongestWaitMs = 600'000, kReportSearchMs = 1000, kFirstPatienceMs = 2000;

std::string new_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

ScanOutcome outcome_of(const Json& report) {
  return {report.at("id"), report.at("status"), report.at("failure").is_null() ? "" : report.at("failure")};
}

class Courier {
 public:
  Courier(OutgoingScan scan, SenderSettings settings, std::function<void(int)> on_progress)
      : scan_(std::move(scan)), settings_(std::move(settings)), on_progress_(std::move(on_progress)) {
    scan_.start.token = new_token();
    for (FrameMessage& frame : scan_.frames) frame.scan = scan_.start.scan;
  }

  Delivery deliver(const std::optional<std::string>& requests) {
    auto sender = std::make_unique<FrameSender>(settings_);
    const ZmqEndpoint endpoint =
        requests ? ZmqEndpoint(*requests) : ZmqEndpoint(settings_.endpoint).usual_request_endpoint();
    requests_.emplace(endpoint, settings_.keys, settings_.wait_s);
    if (!requests && !requests_->is_offered()) return send_lacking(*sender), Delivery{};
    check_service();
    for (int fruitless = 0; fruitless < kMostFruitlessPasses;) {
      const std::size_t held_before = held_.size();
      const bool all_read = try_pass(std::move(sender));
      if (auto outcome = await_outcome(all_read)) return {frames_sent_ - frames_tried_, std::move(outcome)};
      fruitless = held_.size() > held_before ? 0 : fruitless + 1;
      logging::info("the service holds {} views of scan '{}': sending the rest", held_.size(), scan_.start.scan);
    }
    throw Error("the service took no more of the scan in {} attempts", kMostFruitlessPasses);
  }

 private:
  /// Null if there is no such thing.
  Json get(std::string path) {
    const ApiReply reply = requests_->ask({"GET", std::move(path)});
    if (reply.status != 200 && reply.status != 404) throw Error("the service answered: {}", reply.body);
    return reply.status == 200 ? Json::parse(reply.body) : Json();
  }

  void check_service() {
    const Json state = get("state");
    if (const std::string dialect = state.at("dialect"); dialect != DialectSettings::kOwn) {
      throw InputError("the service at {} expects the dialect {}", settings_.endpoint, dialect);
    }
    service_started_at_ = state.at("started_at");
  }

  /// Messages keep their order, so a service that holds any view has had the darks and the flats.
  /// A second start could announce another scan.
  void send_lacking(FrameSender& sender) {
    if (!is_known_) sender.send(scan_.start);
    for (int position = 0; const FrameMessage& frame : scan_.frames) {
      ++position;
      if (frame.kind == FrameKind::projection ? !held_.contains(frame.index) : held_.empty()) {
        sender.send(frame);
        ++frames_sent_;
        frames_tried_ = std::max(frames_tried_, position);
      }
      on_progress_(position);
    }
    sender.send(EndMessage{scan_.start.scan});
    sender.finish();
  }

  bool try_pass(std::unique_ptr<FrameSender> sender) {
    try {
      if (!sender) sender = std::make_unique<FrameSender>(settings_);
      send_lacking(*sender);
      return true;
    } catch (const ConnectionLost& error) {
      logging::warning("{}", error.what());
      std::this_thread::sleep_for(kSettling);  // It may still be working through what it read.
      return false;
    }
  }

  /// A relay may hang up as if all had been read. A service that is merely slow takes what comes again as repeats.
  bool seems_stuck(const Stopwatch& unchanged) {
    const auto is_held = [&](const FrameMessage& frame) {
      return frame.kind != FrameKind::projection || held_.contains(frame.index);
    };
    if (unchanged.milliseconds() < patience_ms_ || std::ranges::all_of(scan_.frames, is_held)) return false;
    patience_ms_ *= 2;
    return true;
  }

  /// Returns nothing if frames must be sent again, and `held_` then says which need not.
  std::optional<ScanOutcome> await_outcome(bool all_read) {
    Stopwatch since_search, unchanged;
    for (const Stopwatch waiting; waiting.milliseconds() < kLongestWaitMs; std::this_thread::sleep_for(kPollInterval)) {
      const Json holding = get("holdings/" + scan_.start.scan), state = get("state");
      // A restart may have swallowed anything, and may lie between the two answers.
      if (state.at("started_at") != service_started_at_) {
        service_started_at_ = state.at("started_at");
        all_read = false;
        continue;
      }
      is_known_ = !holding.is_null() && holding.at("token") == scan_.start.token;
      if (!is_known_) {
        if (all_read && since_search.milliseconds() < kReportSearchMs) continue;
        since_search = {};
        if (const Json report = find_report(); is_final(report)) return outcome_of(report);
        held_.clear();
      } else if (const Json& report = holding.at("report"); is_final(report)) {
        if (holding.at("written") || !state.at("write_error").is_null()) return outcome_of(report);
        continue;
      } else {
        if (holding.at("received").size() != held_.size()) unchanged = {};
        held_ = holding.at("received").get<std::set<int>>();
        if (seems_stuck(unchanged)) return std::nullopt;
      }
      if (!all_read) return std::nullopt;
    }
    throw Error("the service has read the scan, but has not finished it in {:g} s", kLongestWaitMs / 1000);
  }

  /// For a scan that a restarted service has forgotten, or whose name a newer one has taken.
  Json find_report() {
    for (const Json& report : get("scans")) {
      if (report.value("token", Json()) == scan_.start.token) return report;
    }
    return {};
  }

  /// A scan that ended for want of frames is revised when they come.
  bool is_final(const Json& report) const {
    if (report.is_null()) return false;
    const std::string ending = report.at("ended_by");
    if (ending == "all_views" || ending == "end_message" || ending == "abort" || ending == "late_frames") return true;
    const auto missing = report.at("missing_views").get<std::set<int>>();
    return std::ranges::none_of(scan_.frames, [&](const FrameMessage& frame) {
      return frame.kind == FrameKind::projection && missing.contains(frame.index);
    });
  }

  OutgoingScan scan_;
  SenderSettings settings_;
  std::function<void(int)> on_progress_;
  std::optional<RequestClient> requests_;
  std::string service_started_at_;
  bool is_known_ = false;  ///< Whether the service has had the start.
  std::set<int> held_;
  double patience_ms_ = kFirstPatienceMs;
  int frames_sent_ = 0, frames_tried_ = 0;
};

}  // namespace

Delivery deliver_scan(OutgoingScan scan, const SenderSettings& settings, const std::optional<std::string>& requests,
                      const std::function<void(int)>& on_progress) {
  return Courier(std::move(scan), settings, on_progress).deliver(requests);
}

}  // namespace conestream
