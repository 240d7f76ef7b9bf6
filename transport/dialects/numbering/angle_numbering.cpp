#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "transport/dialects/numbering/numbering.hpp"

namespace conestream {
namespace {

constexpr double kLeastToleranceDeg = 5, kToleranceSteps = 3;

class AngleNumbering : public Numbering {
 public:
  AngleNumbering(const Geometry& geometry, MessageSink sink)
      : Numbering(geometry.views(), std::move(sink)), planned_deg_(geometry.angles_deg) {
    if (planned_deg_.empty()) throw InputError("--angle-attribute needs a geometry that states each view's angle");
    step_deg_ = std::abs(planned_deg_.back() - planned_deg_.front()) / std::max(views() - 1, 1);
  }

  void add(const CountedFrame& frame) override {
    if (!continues_scan(frame)) {
      const int view = nearest_view(*frame.angle_deg);
      if (origin_) end(*origin_);
      origin_ = frame.counter - view;
      highest_ = frame.counter;
      begin(*origin_);
    }
    const std::int64_t view = frame.counter - *origin_;
    highest_ = std::max(highest_, frame.counter);
    lag_deg_ = deviation(*frame.angle_deg, view);
    paused_ = false;
    CountedFrame within_turn = frame;
    within_turn.angle_deg = planned_deg_[view] + lag_deg_;
    pass_on(*origin_, within_turn);
  }

  void hear_silence(double seconds) override { paused_ = seconds >= kShortestPauseS; }

  /// The origin is read from the scan's name. The next frame's angle could give another one, if the axis has drifted.
  void resume(const FrameMessage& last) override {
    const auto origin =
        last.scan.starts_with(kNamePrefix) ? parse_number(last.scan.substr(kNamePrefix.size())) : std::nullopt;
    if (!origin || std::abs(*origin) > kMaxCounter || !last.angle_deg || last.index >= views()) return;
    origin_ = static_cast<std::int64_t>(*origin);
    highest_ = *origin_ + last.index;
    lag_deg_ = deviation(*last.angle_deg, last.index);
  }

 private:
  double tolerance_deg() const { return std::max(kLeastToleranceDeg, kToleranceSteps * step_deg_); }
  double deviation(double angle_deg, std::int64_t view) const {
    return std::remainder(angle_deg - planned_deg_[view], 360.0);
  }

  /// An axis may drift from the plan, but a jump means that it went back for another scan.
  bool continues_scan(const CountedFrame& frame) const {
    if (!origin_ || falls_back(frame.counter, highest_, paused_)) return false;
    const std::int64_t view = frame.counter - *origin_;
    return view >= 0 && view < views() && std::abs(deviation(*frame.angle_deg, view) - lag_deg_) <= tolerance_deg();
  }

  /// An arc of over a turn passes an angle twice, and the first pass counts.
  int nearest_view(double angle_deg) const {
    const auto distance = [&](int view) { return std::abs(deviation(angle_deg, view)); };
    int nearest = 0;
    for (int view = 1; view < views() && distance(nearest) > step_deg_ / 2; ++view) {
      if (distance(view) < distance(nearest)) nearest = view;
    }
    if (distance(nearest) > tolerance_deg()) throw InputError("the angle {:g} is outside the planned arc", angle_deg);
    return nearest;
  }

  std::vector<double> planned_deg_;
  double step_deg_ = 0, lag_deg_ = 0;
  std::optional<std::int64_t> origin_;
  std::int64_t highest_ = 0;
  bool paused_ = false;
};

}  // namespace

std::unique_ptr<Numbering> angle_numbering(const Setup& setup, MessageSink sink) {
  return std::make_unique<AngleNumbering>(setup.geometry, std::move(sink));
}

}  // namespace conestream
