#pragma once

#include <chrono>

namespace conestream {

/// In milliseconds.
struct Interval {
  double start = 0, end = 0;

  double length() const { return end - start; }
};

class Stopwatch {
 public:
  double milliseconds() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace conestream
