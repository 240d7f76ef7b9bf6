#pragma once

#include <string>
#include <string_view>

#include "core/support/stopwatch.hpp"

namespace conestream {

/// A line on standard error that redraws itself and is wiped at the end. Shows nothing unless that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label, int total = 1);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(int done);
  /// For work that has no count. `share` is from 0 to 1.
  void show(double share, std::string_view step);

 private:
  void draw(double share, std::string_view caption);

  std::string label_;
  int total_;
  bool is_terminal_;
  Stopwatch since_drawn_;
};

}  // namespace conestream
