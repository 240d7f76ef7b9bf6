#include "stages/frames/rings.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/support/statistics.hpp"
#include "stages/touched_memory.hpp"

namespace conestream {
namespace {

constexpr int kReach = 5;        // Pixels to each side of a median's middle.
constexpr int kMostPlanes = 12;  // At once. Any more would be made and dropped each time.

/// A picture that can be read a little beyond its edges, where they repeat.
class Plane {
 public:
  const int columns, rows;
  BufferPool& pool;

  static std::size_t bytes(int width, int height) {
    return sizeof(float) * (width + 2 * kBorder) * (height + 2 * kBorder);
  }

  /// The loop that calls `function` vectorises if it reads only Planes, at fixed steps from its pixel.
  template <class Function>
  Plane(int width, int height, BufferPool& buffers, const Function& function)
      : columns(width), rows(height), pool(buffers), memory_(buffers.take()) {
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

  std::shared_ptr<void> memory_;
};

template <class Function>
Plane each_pixel(const Plane& shape, const Function& function) {
  return {shape.columns, shape.rows, shape.pool, function};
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

constexpr float kDeviationsPerMedian = 1.4826F, kLeastSpread = 1e-6F;

/// A standard deviation that outliers do not sway, of `value` at a sample of a picture's pixels. NaN does not count.
template <class Function>
float spread_of(int columns, int rows, const Function& value) {
  const int count = columns * rows, stride = count / 20'000 | 1;
  std::vector<float> sizes;
  for (int pixel = 0; pixel < count; pixel += stride) {
    const float size = std::abs(value(pixel % columns, pixel / columns));
    if (!std::isnan(size)) sizes.push_back(size);
  }
  return std::max(kDeviationsPerMedian * median(std::move(sizes)), kLeastSpread);
}

float spread_of(const Plane& image) {
  return spread_of(image.columns, image.rows, [&](int column, int row) { return image.at(column, row); });
}

/// How much gains vary, from pixel to pixel and from column to column. High differences show that, and little of any
/// object. Each is divided by what it makes of white noise.
float gain_spread(const Plane& mean) {
  const auto bend = [&](int column, int row) {
    return mean.at(column - 1, row) - 2 * mean.at(column, row) + mean.at(column + 1, row);
  };
  const float of_pixels = spread_of(mean.columns, mean.rows, [&](int column, int row) {
    const float difference = bend(column, row - 1) - 2 * bend(column, row) + bend(column, row + 1);
    const bool is_filled_in = difference == 0 && mean.at(column, row) != 0;  // From a neighbour, as under a collimator.
    return is_filled_in ? NAN : difference / 6;
  });
  const int row_step = mean.rows / 128 + 1;
  const float of_columns = spread_of(mean.columns, 1, [&](int column, int) {
    float sum = 0, count = 0;
    for (int row = 0; row < mean.rows; row += row_step, ++count) {
      sum += bend(column - 1, row) - 2 * bend(column, row) + bend(column + 1, row);
    }
    return sum / count / std::sqrt(70.0F);
  });
  return std::hypot(of_pixels, of_columns);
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

/// On a coarse panel the object itself is rough from pixel to pixel, and its residuals are no rings. So an offset is
/// trusted only as far as gains can explain it and its surroundings, or as it towers over its neighbours, as a bad
/// pixel or column does and an edge does not.
Plane trusted(const Plane& offsets, const Plane& residuals, float gains) {
  constexpr float kMostDeviations = 3, kTowering = 4, kDeviationsPerLargestOfSix = 1 / 1.8F, kTiny = 1e-20F;
  const Plane sizes = each_pixel(residuals, [&](int column, int row) { return std::abs(residuals.at(column, row)); });
  const Plane usual_sizes = medians_along<0, 1>(medians_along<1, 0>(sizes));
  return each_pixel(offsets, [&](int column, int row) {
    const auto squared_ratio = [](float a, float b) { return a * a / (b * b + kTiny); };
    const float offset = offsets.at(column, row), around = kDeviationsPerMedian * usual_sizes.at(column, row);
    float beside = 0;
    for (int step = -1; step <= 1; ++step) {
      beside = std::max(beside, std::max(sizes.at(column - 1, row + step), sizes.at(column + 1, row + step)));
    }
    const float as_usual =
        std::min(squared_ratio(gains, around), 1.0F) * std::min(squared_ratio(kMostDeviations * gains, offset), 1.0F);
    const float as_outlier =
        1 - squared_ratio(kTowering * std::max(around, kDeviationsPerLargestOfSix * beside), offset);
    return offset * std::max(as_usual, as_outlier);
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
  const Plane offsets =
      each_pixel(rest, [&](int column, int row) { return (1 - short_objects.at(column, row)) * rest.at(column, row); });
  constexpr float kUnevenness = 1.5F;  // A real panel's gains vary more in some parts than in others.
  return trusted(offsets, rest, kUnevenness * gain_spread(mean));
}

}  // namespace

RingFinder::RingFinder(const ScanPlan& plan)
    : plan_(plan),
      planes_([bytes = Plane::bytes(plan.layout().binned_columns,
                                    plan.layout().binned_rows)] { return allocate_touched(bytes); },
              kMostPlanes) {}

Image<float> RingFinder::offsets(const Image<float>& mean_view) {
  const Panel panel = plan_.panel(0, plan_.coverage().angle(0));
  const bool is_transposed = panel.is_transposed(plan_.orbit().axes_at(panel.pose.source));
  const auto upright = [=](const auto& picture, int column, int row) {
    if (is_transposed) std::swap(column, row);
    return picture.at(column, row);
  };
  const Plane mean(is_transposed ? mean_view.rows : mean_view.columns,
                   is_transposed ? mean_view.columns : mean_view.rows, planes_,
                   [&](int column, int row) { return upright(mean_view, column, row); });
  const Plane found = offsets_across(mean, mean_axis_line(plan_, is_transposed));
  Image<float> result(mean_view.columns, mean_view.rows);
  tbb::parallel_for(0, result.rows, [&](int row) {
    for (int column = 0; column < result.columns; ++column) result.at(column, row) = upright(found, column, row);
  });
  return result;
}

}  // namespace conestream
