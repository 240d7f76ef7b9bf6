#include "tools/import/air_level.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

std::vector<double> block_means(const Frame& frame) {
  const int side = std::clamp(std::min(frame.columns, frame.rows) / 16, 1, 16);
  std::vector<double> means, sums(frame.columns);
  for (int top = 0; top + side <= frame.rows; top += side) {
    std::ranges::fill(sums, 0);
    frame.visit([&](auto pixels) {
      for (int row = top; row < top + side; ++row)
        std::transform(sums.begin(), sums.end(), &pixels[row * frame.columns], sums.begin(), std::plus());
    });
    for (int left = 0; left + side <= frame.columns; left += side) {
      const double sum = std::reduce(sums.begin() + left, sums.begin() + left + side);
      if (std::isfinite(sum)) means.push_back(sum / (side * side));
    }
  }
  return means;
}

}  // namespace

double brightest_level(const ScanFiles& files) {
  constexpr int kFrames = 5;
  std::vector<double> levels(kFrames);
  tbb::parallel_for(0, kFrames, [&](int index) {
    levels[index] = quantile(block_means(files.read(index * files.count() / kFrames)), 0.98);
  });
  const double level = median(levels);
  return level > 1000 ? std::round(level) : level;
}

}  // namespace conestream
