#pragma once

#include <string>

namespace conestream::cpu {

/// Such as "16 threads, AVX2".
std::string device_name();

}  // namespace conestream::cpu
