#pragma once

#include <string>

#include "core/support/stopwatch.hpp"

namespace conestream {

/// A line on standard error that redraws itself and is wiped at the end. Shows nothing unless that is a terminal.
class ProgressBar {
 public:
  ProgressBar(std::string label, int total);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(int done);

 private:
  std::string label_;
  int total_;
  bool is_terminal_;
  Stopwatch since_drawn_;
};

}  // namespace conestream
