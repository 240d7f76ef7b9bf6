#include "tools/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace conestream {
namespace {

constexpr int kWidth = 32;
constexpr double kRedrawMs = 50;
constexpr const char* kWipe = "\033[K";

}  // namespace

ProgressBar::ProgressBar(std::string label, int total)
    : label_(std::move(label)), total_(std::max(total, 1)), is_terminal_(isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (is_terminal_) std::fputs(kWipe, stderr);
}

void ProgressBar::show(int done) {
  if (!is_terminal_ || since_drawn_.milliseconds() < kRedrawMs) return;
  since_drawn_ = {};
  const int filled = static_cast<int>(std::clamp(1L * done * kWidth / total_, 0L, 1L * kWidth));
  fmt::print(stderr, "{} [{:#<{}}{:.<{}}] {}/{}{}\r", label_, "", filled, "", kWidth - filled, done, total_, kWipe);
}

}  // namespace conestream
