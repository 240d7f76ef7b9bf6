#include <set>
#include <utility>

#include "core/error.hpp"
#include "transport/dialects/numbering/numbering.hpp"

namespace conestream {
namespace {

constexpr int kReorderWindow = 64;

class FixedNumbering : public Numbering {
 public:
  FixedNumbering(int views, std::int64_t first, MessageSink sink) : Numbering(views, std::move(sink)), first_(first) {}

  void add(const CountedFrame& frame) override {
    if (frame.counter < first_) throw InputError("frame {} is before --first-frame {}", frame.counter, first_);
    const std::int64_t origin = origin_of(frame);
    if (origin_ && was_reset(frame)) {
      release_early_frames();
      end(*std::exchange(origin_, {}));
    }
    paused_ = false;
    // The next scan's first frame would end this one, whose last frames may be right behind it.
    if (origin_ == origin - views() && !has_every_view() && early_.size() < kReorderWindow) {
      return early_.push_back(frame);
    }
    if (origin_ < origin) release_early_frames();
    place(frame);
    if (has_every_view()) release_early_frames();
  }

  void hear_silence(double seconds) override {
    if (seconds < kShortestPauseS) return;
    paused_ = true;
    release_early_frames();
  }

 private:
  std::int64_t origin_of(const CountedFrame& frame) const { return frame.counter - (frame.counter - first_) % views(); }
  bool has_every_view() const { return std::ssize(counters_) == views(); }

  /// The frames of a sender that has begun again must not fill the holes of the scan before.
  bool was_reset(const CountedFrame& frame) const {
    if (frame.counter + kReorderWindow + views() < *origin_) return true;
    return paused_ && (frame.counter < *origin_ || counters_.contains(frame.counter) ||
                       frame.counter + kReorderWindow < *counters_.rbegin());
  }

  void place(const CountedFrame& frame) {
    const std::int64_t origin = origin_of(frame);
    if (origin_ < origin) {
      origin_ = origin;
      counters_.clear();
      begin(origin);
    }
    if (origin_ == origin) counters_.insert(frame.counter);
    pass_on(origin, frame);
  }

  void release_early_frames() {
    for (const CountedFrame& frame : std::exchange(early_, {})) place(frame);
  }

  std::int64_t first_;
  std::optional<std::int64_t> origin_;  ///< Of the newest scan.
  std::set<std::int64_t> counters_;     ///< Those that it has.
  std::vector<CountedFrame> early_;
  bool paused_ = false;
};

}  // namespace

std::unique_ptr<Numbering> fixed_numbering(const Setup& setup, std::int64_t first, MessageSink sink) {
  return std::make_unique<FixedNumbering>(setup.geometry.views(), first, std::move(sink));
}

}  // namespace conestream
