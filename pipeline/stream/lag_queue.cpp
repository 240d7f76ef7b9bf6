#include "pipeline/stream/lag_queue.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <cstring>
#include <mutex>
#include <utility>

#include "core/support/memory.hpp"
#include "stages/frames/lag_filter.hpp"

namespace conestream {

/// Corrects frames on the threads that load them. It keeps the results, since any view may be asked for again.
class LagQueue::Chain {
 public:
  Chain(const Detector& detector, int views) : filter_(detector), links_(views) {}

  /// In the order of the views, and before that view is asked for.
  void append(int view, std::function<Frame()> load) { links_[view].load = std::move(load); }

  Frame corrected(int view) {
    // Without isolation, a thread that holds a lock here could take up another view's load, and wait for itself.
    return tbb::this_task_arena::isolate([&] {
      links_[view].raw_frame();  // Files are decoded side by side, and only the correction takes turns.
      const std::scoped_lock lock(mutex_);
      for (; next_view_ <= view; ++next_view_) {
        if (links_[next_view_].load) correct(next_view_);
      }
      return links_[view].corrected;
    });
  }

 private:
  struct Link {
    std::function<Frame()> load;
    std::mutex mutex;
    std::optional<Frame> raw;
    Frame corrected;

    Frame raw_frame() {
      const std::scoped_lock lock(mutex);
      if (!raw) raw = load();
      return *raw;
    }
    void drop_raw_frame() {
      const std::scoped_lock lock(mutex);
      raw = Frame{};
    }
  };

  bool repeats_the_last(const Frame& raw) const {
    return last_view_ >= 0 && raw.type == last_raw_.type &&
           std::memcmp(raw.pixels.get(), last_raw_.pixels.get(), raw.bytes()) == 0;
  }

  void correct(int view) {
    Link& link = links_[view];
    const Frame raw = link.raw_frame();
    if (last_view_ < 0) require_host_memory(raw.bytes() * links_.size(), "holding the frames for detector.lag");
    if (const int lost = view - last_view_ - 1; lost > 0) filter_.remember(raw, lost);
    // A frozen picture must stay the same, or it would not be found out.
    link.corrected = repeats_the_last(raw) ? links_[last_view_].corrected : filter_.corrected(raw);
    if (view + 1 < std::ssize(links_)) filter_.remember(raw);
    link.drop_raw_frame();
    last_raw_ = raw;
    last_view_ = view;
  }

  std::mutex mutex_;
  LagFilter filter_;
  std::vector<Link> links_;
  int next_view_ = 0, last_view_ = -1;
  Frame last_raw_;
};

LagQueue::LagQueue(const Detector& detector, int views, Release release)
    : detector_(detector),
      release_(std::move(release)),
      projections_(views),
      chain_(std::make_shared<Chain>(detector, views)) {}

void LagQueue::add(Projection projection) {
  const int view = projection.view;
  projections_[view] = std::move(projection);
  has_late_view_ = has_late_view_ || view < next_view_;
  release_up_to(view - kPatience + 1);
}

void LagQueue::finish(const std::function<void()>& restart) {
  const int views = static_cast<int>(projections_.size());
  if (std::exchange(has_late_view_, false)) {
    restart();
    chain_ = std::make_shared<Chain>(detector_, views);
    next_view_ = 0;
  }
  release_up_to(views);
}

void LagQueue::release_up_to(int end) {
  for (; next_view_ < std::ssize(projections_) && (next_view_ < end || has(next_view_)); ++next_view_) {
    std::optional<Projection> projection = projections_[next_view_];
    if (!projection) continue;
    chain_->append(next_view_, std::exchange(projection->load,
                                             [chain = chain_, view = next_view_] { return chain->corrected(view); }));
    release_(std::move(*projection));
  }
}

void LagQueue::report(Findings& findings) const {
  double share = 0;
  for (const LagTerm& term : detector_.lag) share += term.share;
  findings.add(Severity::correction, "lag",
               fmt::format("the panel's lag was taken out: {:.2g}% of each frame's signal", 100 * share));
}

}  // namespace conestream
