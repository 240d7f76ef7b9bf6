#pragma once

#include "core/support/host_device.hpp"

namespace conestream {

/// Unlike fminf and fmaxf, these are one instruction on a CPU. They return `b` if `a` is not a number.
CONESTREAM_HD float lesser(float a, float b) { return a < b ? a : b; }
CONESTREAM_HD float greater(float a, float b) { return a > b ? a : b; }

}  // namespace conestream
