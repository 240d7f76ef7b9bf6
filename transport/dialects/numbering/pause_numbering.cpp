#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "transport/dialects/numbering/numbering.hpp"

namespace conestream {
namespace {

constexpr const char* kDoubt =
    "the frame counter does not show which frame was view 0, so the angles may be shifted: frames were lost at an end "
    "of the scan, or no pause parted it from the next. With --angle-attribute or --first-frame it would be known";

/// Tells a pause from the usual time between frames.
class Rhythm {
 public:
  /// `steps` is how far the counter moved, for lost frames take their time too.
  bool is_pause(double gap_s, std::int64_t steps = 1) const {
    return gap_s > std::max(kShortestPauseS, static_cast<double>(steps + kSpareSteps) * usual_s());
  }

  void note(double gap_s, std::int64_t steps) {
    intervals_s_.push_back(gap_s / static_cast<double>(steps));
    if (intervals_s_.size() > kIntervalsKept) intervals_s_.pop_front();
  }

 private:
  static constexpr int kSpareSteps = 3;
  static constexpr std::size_t kIntervalsKept = 9;

  double usual_s() const {
    std::vector<double> sorted(intervals_s_.begin(), intervals_s_.end());
    std::ranges::sort(sorted);
    return sorted.size() < 3 ? 0 : sorted[sorted.size() / 2];
  }

  std::deque<double> intervals_s_;
};

/// An origin is proven in one of two ways. It is anchored: it is 0, or where a proven scan said the next would begin,
/// and no pause, which might hide an abort, interrupts the scan. Or a pause follows right after the scan's last view.
///
/// areaDetector anchors an origin of 1 as well, but only once the last view has come. Some of its drivers count from 0,
/// and a scan of theirs that lost its first frame would otherwise be shifted.
class PauseNumbering : public Numbering {
 public:
  PauseNumbering(const Setup& setup, MessageSink sink)
      : Numbering(setup.geometry.views(), std::move(sink)), idle_timeout_s_(setup.idle_timeout_s) {}

  void add(const CountedFrame& frame) override {
    const bool after_pause = follows_pause(frame);
    has_seen_zero_ |= frame.counter == 0;
    if (is_straggler(frame.counter, after_pause)) return pass_on(closed_->origin, frame);
    if (open_ && !after_pause && frame.counter > last_of(*open_) && !open_->since_pause.empty()) start_over();
    if (open_ && (frame.counter < open_->origin || falls_back(frame.counter, open_->highest(), after_pause)))
      close(true);
    if (open_ && frame.counter > last_of(*open_)) close(after_pause);
    if (!open_) return open(expected_scan(frame, after_pause), {frame});
    if (after_pause) open_->since_pause.clear();
    if (after_pause || !open_->since_pause.empty()) open_->since_pause[frame.counter] = frame;
    place(frame);
  }

  void hear_silence(double seconds) override {
    silence_s_ = seconds;
    if (open_ && (seconds >= idle_timeout_s_ || (reaches_end(*open_) && arrivals_.is_pause(seconds)))) close(true);
  }

 private:
  struct Scan {
    std::int64_t origin = 0;
    bool anchored = false, proven = false;
    bool anchors_at_end = false;
    std::set<std::int64_t> counters;
    std::map<std::int64_t, CountedFrame> since_pause;  ///< They may turn out to be the start of another scan.

    std::int64_t highest() const { return *counters.rbegin(); }
    bool is_certain() const { return anchored && since_pause.empty(); }
  };

  std::int64_t last_of(const Scan& scan) const { return scan.origin + views() - 1; }
  bool reaches_end(const Scan& scan) const { return scan.highest() == last_of(scan); }

  /// The sender's clock is the better one: a stalled link looks like a pause, and a queue hides one.
  bool follows_pause(const CountedFrame& frame) {
    const std::int64_t steps = std::max<std::int64_t>(frame.counter - last_counter_, 1);
    const double silence_s = std::exchange(silence_s_, 0);
    const double stamped_s = frame.time_s && last_time_s_ ? *frame.time_s - *last_time_s_ : 0;
    const bool pause = stamped_s > 0 ? stamps_.is_pause(stamped_s, steps) : arrivals_.is_pause(silence_s, steps);
    arrivals_.note(silence_s, steps);
    if (stamped_s > 0) stamps_.note(stamped_s, steps);
    last_counter_ = frame.counter;
    last_time_s_ = frame.time_s;
    return pause;
  }

  bool is_straggler(std::int64_t counter, bool after_pause) const {
    if (!closed_ || counter < closed_->origin || counter > closed_->highest()) return false;
    if (open_ && open_->origin <= closed_->highest()) return false;
    return !falls_back(counter, (open_ ? open_ : closed_)->highest(), after_pause);
  }

  Scan expected_scan(const CountedFrame& first, bool after_pause) const {
    const std::int64_t counter = first.counter;
    if (counter == 0) return {.anchored = true};
    Scan fresh{.origin = counter, .anchors_at_end = counter == 1 && first.counts_from_one && !has_seen_zero_};
    if (!closed_) return fresh;
    const bool reset = counter <= closed_->highest();
    if (!reset && !after_pause) {
      return {.origin = counter - (counter - closed_->origin) % views(), .anchored = closed_->proven};
    }
    const std::int64_t origin = closed_->origin + (reset ? 0 : views());
    if (!closed_->proven || counter < origin || counter >= origin + views()) return fresh;
    if (counter == origin) return {.origin = origin, .anchored = reset || reaches_end(*closed_)};
    return {.origin = origin, .since_pause = {{counter, first}}};  // Either its first frames were lost, or never sent.
  }

  void open(Scan scan, const std::vector<CountedFrame>& frames) {
    open_ = std::move(scan);
    begin(open_->origin, kDoubt);
    for (const CountedFrame& frame : frames) place(frame);
  }

  void place(const CountedFrame& frame) {
    open_->counters.insert(frame.counter);
    open_->anchored |= open_->anchors_at_end && reaches_end(*open_);
    pass_on(open_->origin, frame);
    if (open_->is_certain() && std::ssize(open_->counters) == views()) close(false);
  }

  /// Frames run on past the last view, so the last pause was the true start of a scan.
  void start_over() {
    std::vector<CountedFrame> frames;
    for (const auto& [counter, frame] : open_->since_pause) frames.push_back(frame);
    close(false);
    open({.origin = frames.front().counter}, frames);
  }

  void close(bool at_pause) {
    closed_ = std::exchange(open_, {});
    closed_->proven = closed_->is_certain() || (at_pause && reaches_end(*closed_));
    closed_->since_pause.clear();
    end(closed_->origin, closed_->proven);
  }

  double idle_timeout_s_;
  std::optional<Scan> open_, closed_;
  Rhythm arrivals_, stamps_;
  bool has_seen_zero_ = false;
  double silence_s_ = 0;
  std::int64_t last_counter_ = 0;
  std::optional<double> last_time_s_;
};

}  // namespace

std::unique_ptr<Numbering> pause_numbering(const Setup& setup, MessageSink sink) {
  return std::make_unique<PauseNumbering>(setup, std::move(sink));
}

}  // namespace conestream
