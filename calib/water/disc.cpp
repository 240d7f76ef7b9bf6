#include "calib/water/disc.hpp"

#include <algorithm>
#include <array>

#include "calib/linear_fit.hpp"
#include "calib/nonlinear_fit.hpp"
#include "core/error.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kSpokes = 180;
constexpr float kThinnestPerMm = 0.005F;
constexpr double kSmallestRadius = 12;  // Pixels.

using Point = std::array<double, 2>;

/// Half of the attenuation of whatever fills most of the slice, apart from air.
float edge_level(const Image<float>& slice) {
  std::vector<float> dense;
  std::ranges::copy_if(slice.pixels, std::back_inserter(dense), [](float value) { return value > kThinnestPerMm; });
  return std::max(median(std::move(dense)) / 2, kThinnestPerMm);
}

/// The disc with the centroid and the area of all that is above the level.
Disc rough_disc(const Image<float>& slice, float level) {
  double columns = 0, rows = 0, area = 0;
  for (int row = 0; row < slice.rows; ++row) {
    for (int column = 0; column < slice.columns; ++column) {
      if (slice.at(column, row) > level) columns += column, rows += row, ++area;
    }
  }
  return {columns / area, rows / area, std::sqrt(area / std::numbers::pi)};
}

/// Where spokes from the centre first fall below the level.
std::vector<Point> outline(const Image<float>& slice, float level, const Disc& rough) {
  const auto is_dense = [&](Point at) {
    const int column = static_cast<int>(std::lround(at[0])), row = static_cast<int>(std::lround(at[1]));
    return column >= 0 && row >= 0 && column < slice.columns && row < slice.rows && slice.at(column, row) > level;
  };
  std::vector<Point> points;
  for (int spoke = 0; spoke < kSpokes; ++spoke) {
    const Vec3 step = rotated({0.25, 0, 0}, {0, 0, 1}, radians(360.0 * spoke / kSpokes));
    Point at{rough.column, rough.row};
    while (is_dense(at)) at = {at[0] + step.x, at[1] + step.y};
    points.push_back(at);
  }
  return points;
}

std::vector<double> misses(const std::vector<Point>& points, const Disc& disc) {
  std::vector<double> result;
  result.reserve(points.size());
  for (const auto [column, row] : points) result.push_back(std::abs(disc.radii_to(column, row) - 1) * disc.radius);
  return result;
}

/// On a circle, x^2 + y^2 is linear in x and y.
Disc fit_disc(const std::vector<Point>& points, Disc disc) {
  constexpr int kRounds = 10;
  for (int round = 0; round < kRounds && disc.radius > 1; ++round) {
    const std::vector<double> miss = misses(points, disc);
    const double usual = std::max(median(miss), 0.3);
    LinearFit fit(3);
    for (std::size_t index = 0; index < points.size(); ++index) {
      const auto [x, y] = points[index];
      fit.add(std::array{2 * x, 2 * y, 1.0}, x * x + y * y, cauchy_weight(miss[index] / usual));
    }
    const std::vector<double> c = fit.solve();
    disc = {c[0], c[1], std::sqrt(c[2] + c[0] * c[0] + c[1] * c[1])};
  }
  return disc;
}

}  // namespace

std::optional<Disc> find_disc(const Slices& slices) {
  const Image<float> slice = smoothed(slices.images.front(), 2);
  const float level = edge_level(slice);
  const Disc rough = rough_disc(slice, level);
  if (rough.radius < kSmallestRadius) {
    throw InputError("the middle slice shows no water cylinder: nothing as dense as water is over {:.3g} mm wide",
                     2 * kSmallestRadius * slices.pixel_mm);
  }
  const std::vector<Point> points = outline(slice, level, rough);
  const auto reaches_edge = [&](Point at, double radius) {
    const double middle = (slice.columns - 1) / 2.0;
    return std::hypot(at[0] - middle, at[1] - middle) + radius > slices.field_radius_mm / slices.pixel_mm - 1;
  };
  // A table may lead a few spokes to the edge.
  if (std::ranges::count_if(points, [&](Point at) { return reaches_edge(at, 1); }) > kSpokes / 8) return std::nullopt;
  const Disc disc = fit_disc(points, rough);
  if (!(disc.radius > 0.7 * rough.radius && quantile(misses(points, disc), 0.7) < 1 + 0.01 * disc.radius)) {
    throw InputError(
        "the object in the middle slice is not a full, round cylinder: scan water in a plain tube along the axis");
  }
  if (reaches_edge({disc.column, disc.row}, disc.radius)) return std::nullopt;
  return disc;
}

}  // namespace conestream
