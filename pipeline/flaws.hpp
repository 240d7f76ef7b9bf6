#pragma once

#include <string>
#include <vector>

#include "pipeline/reconstructor.hpp"

namespace conestream {

/// What whoever uses the volume should be told, a sentence each.
std::vector<std::string> warnings_about(const Reconstruction& result);

/// For a result whose status is `failed`.
std::string why_failed(const Reconstruction& result);

}  // namespace conestream
