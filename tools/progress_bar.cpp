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
  if (since_drawn_.milliseconds() >= kRedrawMs) draw(1.0 * done / total_, fmt::format("{}/{}", done, total_));
}

// A step may take long, so none is skipped.
void ProgressBar::show(double share, std::string_view step) {
  draw(share, fmt::format("{:3.0f}% {}", 100 * share, step));
}

void ProgressBar::draw(double share, std::string_view caption) {
  if (!is_terminal_) return;
  since_drawn_ = {};
  const int filled = static_cast<int>(std::clamp(share, 0.0, 1.0) * kWidth);
  fmt::print(stderr, "{} [{:#<{}}{:.<{}}] {}{}\r", label_, "", filled, "", kWidth - filled, caption, kWipe);
}

}  // namespace conestream
