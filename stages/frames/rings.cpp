#include "stages/frames/rings.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/support/memory.hpp"

namespace conestream {
namespace {

constexpr int kReach = 5;  // Pixels to each side of a median's middle.

/// A picture that can be read a little beyond its edges, where they repeat.
class Plane {
 public:
  const int columns, rows;

  /// The loop that calls `function` vectorises if it reads only Planes, at fixed steps from its pixel.
  template <class Function>
  Plane(int width, int height, const Function& function) : columns(width), rows(height) {
    tbb::parallel_for(-kBorder, height + kBorder, [&, width](int padded_row) {
      const int row = clamp_index(padded_row, height);
      float* __restrict const line = line_at(padded_row);
#pragma GCC ivdep
      for (int column = 0, end = width; column < end; ++column) line[column] = function(column, row);
      std::fill_n(line - kBorder, kBorder, line[0]);
      std::fill_n(line + width, kBorder, line[width - 1]);
    });
  }

  float at(int column, int row) const { return line_at(row)[column]; }

 private:
  static constexpr int kBorder = kReach + 1;

  float* line_at(int row) const {
    return static_cast<float*>(memory_.get()) + std::ptrdiff_t{row + kBorder} * (columns + 2 * kBorder) + kBorder;
  }

  // A vector would be cleared, and its pages faulted in, on one core.
  std::shared_ptr<void> memory_ = allocate_zeros(sizeof(float) * (columns + 2 * kBorder) * (rows + 2 * kBorder));
};

template <class Function>
Plane each_pixel(const Plane& shape, const Function& function) {
  return {shape.columns, shape.rows, function};
}

/// The median of value(-kReach) to value(kReach), by a sorting network: it has no branches.
template <class Function>
[[gnu::always_inline]] inline float median_of(const Function& value) {
  constexpr int kCount = 2 * kReach + 1;
  std::array<float, kCount> values;
#pragma GCC unroll 16
  for (int index = 0; index < kCount; ++index) values[index] = value(index - kReach);
#pragma GCC unroll 16
  for (int pass = 0; pass < kCount; ++pass) {
#pragma GCC unroll 16
    for (int index = pass % 2; index + 1 < kCount; index += 2) {
      const float left = values[index], right = values[index + 1];
      values[index] = left < right ? left : right;
      values[index + 1] = right < left ? left : right;
    }
  }
  return values[kReach];
}

/// How far each pixel lies from the trend along a direction. Medians keep edges, and taking out the slope lets them
/// work on slopes.
template <int kAcross, int kDown>
Plane residuals_along(const Plane& image) {
  return each_pixel(image, [&](int column, int row) {
    const auto at = [&](int step) { return image.at(column + kAcross * step, row + kDown * step); };
    const float slope = median_of([&](int step) { return at(step + 1) - at(step - 1); }) / 2;
    return at(0) - median_of([&](int step) { return at(step) - slope * static_cast<float>(step); });
  });
}

template <int kAcross, int kDown>
Plane medians_along(const Plane& image) {
  return each_pixel(image, [&](int column, int row) {
    return median_of([&](int step) { return image.at(column + kAcross * step, row + kDown * step); });
  });
}

/// A standard deviation that outliers do not sway.
float spread_of(const Plane& image) {
  const int count = image.columns * image.rows, stride = count / 20'000 | 1;
  constexpr float kDeviationsPerMedian = 1.4826F, kLeast = 1e-6F;
  std::vector<float> sizes;
  for (int pixel = 0; pixel < count; pixel += stride) {
    sizes.push_back(std::abs(image.at(pixel % image.columns, pixel / image.columns)));
  }
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return std::max(kDeviationsPerMedian * *middle, kLeast);
}

/// The column onto which the axis projects, by row.
struct AxisLine {
  double column = 0, slope = 0;

  double at(int row) const { return column + slope * row; }
};

AxisLine mean_axis_line(const ScanPlan& plan, bool is_transposed) {
  AxisLine line;
  for (int view = 0; view < plan.views(); ++view) {
    const Panel panel = plan.panel(view, plan.coverage().angle(view));
    auto first = panel.pose.project(plan.orbit().center, panel.columns, panel.rows);
    auto second = panel.pose.project(plan.orbit().center + plan.orbit().axis, panel.columns, panel.rows);
    if (is_transposed) std::swap(first[0], first[1]), std::swap(second[0], second[1]);
    const double slope = (second[0] - first[0]) / (second[1] - first[1]);
    line.column += (first[0] - slope * first[1]) / plan.views();
    line.slope += slope / plan.views();
  }
  return line;
}

/// From 0 to 1: how surely a residual is the object's, because it is large and so is its mirror image.
Plane object_likeness(const Plane& residuals, AxisLine axis) {
  constexpr float kChance = 3, kSure = 5;  // Standard deviations.
  const float spread = spread_of(residuals);
  return each_pixel(residuals, [&](int column, int row) {
    const float here = residuals.at(column, row) / spread;
    const auto mirror = static_cast<int>(std::floor(2 * axis.at(row) - column));
    const auto likeness = [](float size) { return std::clamp((size - kChance) / (kSure - kChance), 0.0F, 1.0F); };
    // Most of a half fan has no mirror image, and there anything large is left alone.
    if (mirror < 0 || mirror + 1 >= residuals.columns) return likeness(std::abs(here));
    const float sign = std::copysign(1 / spread, here);
    const float there = std::max(sign * residuals.at(mirror, row), sign * residuals.at(mirror + 1, row));
    return likeness(std::min(std::abs(here), there));
  });
}

/// An object's residuals trail off to each side, and removing only their small ends would leave jagged ones.
template <int kSteps>
Plane widened(const Plane& likeness) {
  constexpr float kFadeWidth = 3;
  return each_pixel(likeness, [&](int column, int row) {
    float most = 0;
    for (int step = -kSteps; step <= kSteps; ++step) {
      const float fade = std::min(static_cast<float>(kSteps + 1 - std::abs(step)) / kFadeWidth, 1.0F);
      most = std::max(most, fade * likeness.at(column + step, row));
    }
    return most;
  });
}

/// The rows of `mean` run across the axis.
Plane offsets_across(const Plane& mean, AxisLine axis) {
  const Plane across = residuals_along<1, 0>(mean);
  // A rod or a tube, even a faint one, stands out when the pixels along it are taken together.
  const Plane long_objects = widened<kReach>(object_likeness(medians_along<0, 1>(across), axis));
  // Beside those a row has no trend to go by, but a column has. What a whole row shares makes no ring, and stays.
  const Plane down = residuals_along<0, 1>(mean), shared = medians_along<1, 0>(down);
  const Plane rest = each_pixel(mean, [&](int column, int row) {
    const float own = down.at(column, row) - shared.at(column, row), usual = across.at(column, row);
    return usual + long_objects.at(column, row) * (own - usual);
  });
  const Plane short_objects = widened<2>(object_likeness(rest, axis));
  return each_pixel(rest,
                    [&](int column, int row) { return (1 - short_objects.at(column, row)) * rest.at(column, row); });
}

}  // namespace

Image<float> ring_offsets(const Image<float>& sum, int views, const ScanPlan& plan) {
  const Panel panel = plan.panel(0, plan.coverage().angle(0));
  const bool is_transposed = panel.is_transposed(plan.orbit().axes_at(panel.pose.source));
  const auto upright = [=](const auto& picture, int column, int row) {
    if (is_transposed) std::swap(column, row);
    return picture.at(column, row);
  };
  const Plane mean(is_transposed ? sum.rows : sum.columns, is_transposed ? sum.columns : sum.rows,
                   [&](int column, int row) { return upright(sum, column, row) / static_cast<float>(views); });
  const Plane offsets = offsets_across(mean, mean_axis_line(plan, is_transposed));
  Image<float> result(sum.columns, sum.rows);
  tbb::parallel_for(0, result.rows, [&](int row) {
    for (int column = 0; column < result.columns; ++column) result.at(column, row) = upright(offsets, column, row);
  });
  return result;
}

}  // namespace conestream
