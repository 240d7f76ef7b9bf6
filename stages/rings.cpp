#include "stages/rings.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace conestream {
namespace {

constexpr int kReach = 5;  // Pixels to each side of a median's middle.

Image<float> transposed(const Image<float>& image) {
  Image<float> result(image.rows, image.columns);
  tbb::parallel_for(0, result.rows, [&](int row) {
    for (int column = 0; column < result.columns; ++column) result.at(column, row) = image.at(row, column);
  });
  return result;
}

template <class Function>
Image<float> each_pixel(const Image<float>& shape, const Function& function) {
  Image<float> result(shape.columns, shape.rows);
  tbb::parallel_for(0, shape.rows, [&](int row) {
    for (int column = 0; column < shape.columns; ++column) result.at(column, row) = function(column, row);
  });
  return result;
}

float clamped_at(const Image<float>& image, int column, int row) {
  return image.at(clamp_index(column, image.columns), clamp_index(row, image.rows));
}

/// The median of value(-kReach) to value(kReach).
template <class Function>
float median_of(const Function& value) {
  std::array<float, 2 * kReach + 1> values;
  for (int step = -kReach; step <= kReach; ++step) values[step + kReach] = value(step);
  std::ranges::nth_element(values, values.begin() + kReach);
  return values[kReach];
}

/// How far each pixel lies from its row's trend. Medians keep edges; taking out the slope lets them work on slopes.
Image<float> row_residuals(const Image<float>& image) {
  return each_pixel(image, [&](int column, int row) {
    const auto at = [&](int step) { return clamped_at(image, column + step, row); };
    const float slope = median_of([&](int step) { return (at(step + 1) - at(step - 1)) / 2; });
    return at(0) - median_of([&](int step) { return at(step) - slope * static_cast<float>(step); });
  });
}

/// A standard deviation that outliers do not sway.
float spread_of(const Image<float>& image) {
  constexpr std::size_t kStride = 7;
  constexpr float kDeviationsPerMedian = 1.4826F, kLeast = 1e-6F;
  std::vector<float> sizes;
  for (std::size_t pixel = 0; pixel < image.pixels.size(); pixel += kStride)
    sizes.push_back(std::abs(image.pixels[pixel]));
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
Image<float> object_likeness(const Image<float>& residuals, AxisLine axis) {
  constexpr float kChance = 3, kSure = 5;  // Standard deviations.
  const float spread = spread_of(residuals);
  return each_pixel(residuals, [&](int column, int row) {
    const float here = residuals.at(column, row) / spread;
    const auto mirror = static_cast<int>(std::floor(2 * axis.at(row) - column));
    if (mirror < 0 || mirror + 1 >= residuals.columns) return 0.0F;
    const float sign = std::copysign(1 / spread, here);
    const float there = std::max(sign * residuals.at(mirror, row), sign * residuals.at(mirror + 1, row));
    return std::clamp((std::min(std::abs(here), there) - kChance) / (kSure - kChance), 0.0F, 1.0F);
  });
}

/// An object's residuals trail off to each side, and removing only their small ends would leave jagged ones.
Image<float> widened(const Image<float>& likeness, int reach) {
  constexpr float kFadeWidth = 3;
  return each_pixel(likeness, [&](int column, int row) {
    float most = 0;
    for (int step = -reach; step <= reach; ++step) {
      const float fade = std::min(static_cast<float>(reach + 1 - std::abs(step)) / kFadeWidth, 1.0F);
      most = std::max(most, fade * clamped_at(likeness, column + step, row));
    }
    return most;
  });
}

/// The rows of `mean` run across the axis.
Image<float> offsets_across(const Image<float>& mean, AxisLine axis) {
  const Image<float> residuals = row_residuals(mean);
  // A rod or a tube, even a faint one, stands out when the pixels along it are taken together.
  const Image<float> stripes = each_pixel(residuals, [&](int column, int row) {
    return median_of([&](int step) { return clamped_at(residuals, column, row + step); });
  });
  const Image<float> long_objects = widened(object_likeness(stripes, axis), kReach);
  // Beside those a row has no trend to go by, but a column has. What a whole row shares makes no ring, and stays.
  const Image<float> along = transposed(row_residuals(transposed(mean)));
  const Image<float> rest = each_pixel(residuals, [&](int column, int row) {
    const float own = along.at(column, row) - median_of([&](int step) { return clamped_at(along, column + step, row); });
    return std::lerp(residuals.at(column, row), own, long_objects.at(column, row));
  });
  const Image<float> short_objects = widened(object_likeness(rest, axis), 2);
  return each_pixel(rest, [&](int column, int row) { return (1 - short_objects.at(column, row)) * rest.at(column, row); });
}

}  // namespace

Image<float> ring_offsets(const Image<float>& sum, int views, const ScanPlan& plan) {
  const Image<float> mean = each_pixel(sum, [&](int column, int row) { return sum.at(column, row) / views; });
  const Panel panel = plan.panel(0, plan.coverage().angle(0));
  const bool is_transposed = panel.is_transposed(plan.orbit().axes_at(panel.pose.source));
  const AxisLine axis = mean_axis_line(plan, is_transposed);
  return is_transposed ? transposed(offsets_across(transposed(mean), axis)) : offsets_across(mean, axis);
}

}  // namespace conestream
