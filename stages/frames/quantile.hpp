#pragma once

#include <algorithm>
#include <vector>

namespace conestream {

/// The value that this fraction of the others lie below, or 0 if there are none. Reorders them. None may be NaN.
inline float quantile(std::vector<float>& values, double fraction) {
  if (values.empty()) return 0;
  const auto rank = static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size() - 1) + 0.5);
  std::ranges::nth_element(values, values.begin() + rank);
  return values[rank];
}

}  // namespace conestream
