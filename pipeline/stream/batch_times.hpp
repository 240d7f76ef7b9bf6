#pragma once

#include "core/support/stopwatch.hpp"

namespace conestream {

/// When the back end worked on one batch, by its own clock.
struct BatchTimes {
  int views = 0;
  Interval prepare, backproject;
};

}  // namespace conestream
