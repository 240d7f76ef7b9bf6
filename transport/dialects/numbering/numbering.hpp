#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "transport/dialects/dialect.hpp"

namespace conestream {

constexpr std::int64_t kMaxCounter = std::int64_t{1} << 52;

/// Shorter silences are taken for jitter.
constexpr double kShortestPauseS = 0.5;

/// A projection that does not know its scan or its view.
struct CountedFrame {
  std::int64_t counter = 0;
  Frame frame;
  std::optional<double> time_s;  ///< On the sender's clock.
  std::optional<double> angle_deg;
  bool counts_from_one = false;  ///< The sender is areaDetector, whose first frame is usually number 1.
};

/// Cuts a stream of counted projections into scans. Views follow the counter and never the order of arrival, so a lost
/// frame leaves a hole. What differs between the kinds is how they find the origin: the counter of a scan's view 0.
class Numbering {
 public:
  Numbering(int views, MessageSink sink) : views_(views), sink_(std::move(sink)) {}
  virtual ~Numbering() = default;

  virtual void add(const CountedFrame& frame) = 0;
  virtual void hear_silence(double seconds) = 0;

  /// Shows the last projection of the scan that a restarted service has taken up again.
  virtual void resume(const FrameMessage& /*last*/) {}

 protected:
  static constexpr std::string_view kNamePrefix = "scan-";

  int views() const { return views_; }

  /// Whether a counter is too far behind to be a frame out of order, and so was reset.
  bool falls_back(std::int64_t counter, std::int64_t highest, bool after_pause) const {
    return counter <= highest && (after_pause || highest - counter >= views_ / 2);
  }

  /// The name follows from the counter, so a restarted service carries on with its open scan.
  void begin(std::int64_t origin, std::string doubt = "") const {
    sink_(StartMessage{.scan = name(origin), .doubt = std::move(doubt)});
  }
  void pass_on(std::int64_t origin, const CountedFrame& counted) const {
    sink_(FrameMessage{.scan = name(origin),
                       .index = static_cast<int>(counted.counter - origin),
                       .frame = counted.frame,
                       .angle_deg = counted.angle_deg});
  }
  void end(std::int64_t origin, bool lifts_doubt = false) const { sink_(EndMessage{name(origin), lifts_doubt}); }

 private:
  static std::string name(std::int64_t origin) { return std::string(kNamePrefix) + std::to_string(origin); }

  int views_;
  MessageSink sink_;
};

/// Scan k has the origin `first` + k * views.
std::unique_ptr<Numbering> fixed_numbering(const Setup& setup, std::int64_t first, MessageSink sink);

/// A scan's first angle says which view that is. Every frame must have its angle.
std::unique_ptr<Numbering> angle_numbering(const Setup& setup, MessageSink sink);

/// Origins follow from the scan before and from the pauses between scans. A scan whose origin stays unproven fails.
std::unique_ptr<Numbering> pause_numbering(const Setup& setup, MessageSink sink);

}  // namespace conestream
