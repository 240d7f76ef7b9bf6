#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace conestream {

/// The value that this share of the others lies below, or 0 if there are none.
template <class T>
T quantile(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::min(static_cast<std::ptrdiff_t>(share * values.size()), std::ssize(values) - 1);
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

template <class T>
T median(std::vector<T> values) {
  return quantile(std::move(values), 0.5);
}

/// The standard deviation of the normal bulk, whatever the outliers.
template <class T>
T robust_deviation(std::vector<T> values) {
  const T middle = median(values);
  for (T& value : values) value = std::abs(value - middle);
  return static_cast<T>(1.4826 * median(std::move(values)));
}

inline double root_mean_square(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return values.empty() ? 0 : std::sqrt(sum / static_cast<double>(values.size()));
}

/// At most `most` of the items, spread evenly.
template <class T>
std::vector<T> thinned(const std::vector<T>& items, std::size_t most) {
  if (items.size() <= most) return items;
  std::vector<T> kept;
  kept.reserve(most);
  for (std::size_t index = 0; index < most; ++index) kept.push_back(items[(2 * index + 1) * items.size() / (2 * most)]);
  return kept;
}

}  // namespace conestream
