#include "pipeline/refine/body/body_size.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/support/statistics.hpp"
#include "pipeline/refine/arrays.hpp"

namespace conestream {
namespace {

constexpr double kVoxelsAcrossField = 52;

/// One view's open pixels along the source's path, where its shadow is deepest.
std::vector<double> deepest_line(const Elements& integrals, const OpenPixels& open, int view, bool is_transposed) {
  std::vector<double> deepest, line;
  const auto sum = [](const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); };
  for (int height = 0; height < integrals.size[is_transposed ? 0 : 1]; ++height) {
    line.clear();
    for (int along = 0; along < integrals.size[is_transposed ? 1 : 0]; ++along) {
      const int column = is_transposed ? height : along, row = is_transposed ? along : height;
      if (open.has(column, row, view)) line.push_back(integrals(column, row, view));
    }
    if (deepest.empty() || sum(line) > sum(deepest)) deepest.swap(line);
  }
  return deepest;
}

/// The square of a uniform ellipse's shadow is a parabola. Over half a turn, the root of its curvature averages to
/// twice the attenuation, whatever the ellipse's size and place.
struct Parabola {
  double per_pixel = 0;
  double misfit = 1;  ///< Rms, over how far the parabola sags.

  explicit Parabola(const std::vector<double>& line) {
    constexpr double kShadowShare = 0.3;
    const double least = kShadowShare * std::ranges::max(line);
    const auto powers = [&](std::size_t at) {
      const double x = static_cast<double>(at) - static_cast<double>(line.size()) / 2;
      return Vec3{1, x, x * x};
    };
    Vec3 normal[3], moments;
    double count = 0, squares = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
      if (line[at] <= least) continue;
      for (int term = 0; term < 3; ++term) normal[term] = normal[term] + powers(at)[term] * powers(at);
      moments = moments + line[at] * line[at] * powers(at);
      squares += std::pow(line[at], 4);
      ++count;
    }
    if (count < 4) return;
    const Vec3 terms = coordinates(moments, normal[0], normal[1], normal[2]);
    if (!(terms.z < 0)) return;
    per_pixel = std::sqrt(-terms.z) / 2;
    misfit = std::sqrt(std::max(squares - dot(terms, moments), 0.0) / count) / (-terms.z * count * count / 4);
  }
};

/// Anatomy bends the parabola, and so does scatter. Unless the object is plainly uniform or of some other stuff, water
/// is the better guess. `times_water` is what the parabolas say.
bool is_best_taken_for_water(double times_water, double misfit) {
  constexpr double kUniform = 0.01, kLightestLikeWater = 0.3, kDensestLikeWater = 2.2, kErrorPerMisfit = 3;
  if (times_water > kLightestLikeWater && times_water < kDensestLikeWater) return misfit > kUniform;
  return !(times_water > 0) || std::abs(std::log(times_water)) < kErrorPerMisfit * misfit;
}

bool reaches_an_end(const Elements& integrals, const OpenPixels& open, int view, bool is_transposed, double least) {
  const int length = integrals.size[is_transposed ? 1 : 0];
  for (int height = 0; height < integrals.size[is_transposed ? 0 : 1]; ++height) {
    for (const int way : {1, -1}) {
      for (int along = way > 0 ? 0 : length - 1; along >= 0 && along < length; along += way) {
        const int column = is_transposed ? height : along, row = is_transposed ? along : height;
        if (!open.has(column, row, view)) continue;
        if (integrals(column, row, view) > least) return true;
        break;
      }
    }
  }
  return false;
}

}  // namespace

BodySize guess_body_size(Operators& operators, const ScanShape& shape, const MeasuredViews& views,
                         std::optional<double> water_per_mm) {
  constexpr std::size_t kViews = 48;
  const double field_radius = shape.field.outer_radius_mm(), pitch = 2 * field_radius / kVoxelsAcrossField;
  const MeasuredViews small = views.shrunk_for(operators, shape, Grid::centered({1, 1, 1}, {pitch, pitch, pitch}));
  const ProjectionStack stack = operators.to_host(small.integrals);
  const Volume open_table = small.open_table.data ? operators.to_host(small.open_table) : Volume{};
  const OpenPixels open{elements_of(open_table)};
  const double pixel_mm =
      shape.is_transposed ? shape.rows * shape.row_mm / stack.rows : shape.columns * shape.column_mm / stack.columns;

  std::vector<double> depths, misfits, shallowest;
  double per_mm = 0;
  const std::vector<int> chosen = thinned(stack.all_views(), kViews);
  for (const int view : chosen) {
    const std::vector<double> line = deepest_line(elements_of(stack), open, view, shape.is_transposed);
    if (line.empty()) continue;
    const Parabola parabola(line);
    depths.push_back(quantile(line, 0.7));
    shallowest.push_back(std::ranges::min(line));
    misfits.push_back(parabola.misfit);
    per_mm += parabola.per_pixel / pixel_mm / static_cast<double>(chosen.size());
  }

  const double misfit = median(misfits);
  const bool is_water = water_per_mm && is_best_taken_for_water(per_mm / *water_per_mm, misfit);
  if (is_water) per_mm = *water_per_mm;

  constexpr double kFieldsAtLeast = 1.76, kFieldsAtMost = 6, kOrbitAtMost = 0.7, kRadiusPerDepth = 0.68, kAir = 0.03;
  const double deepest = std::max(quantile(depths, 0.9), 1e-3);
  const double most_radius =
      std::max(std::min(kFieldsAtMost * field_radius, kOrbitAtMost * shape.orbit.radius), field_radius);
  BodySize size{.per_mm = std::max(per_mm, deepest / (2 * most_radius))};
  size.is_cut_off =
      shape.is_half_fan || std::ranges::any_of(chosen, [&](int view) {
        return reaches_an_end(elements_of(stack), open, view, shape.is_transposed, kAir * std::max(deepest, 1.0));
      });
  constexpr double kNearSkin = 0.1;  // Of the deepest shadow.
  size.is_all_around = size.is_cut_off && quantile(shallowest, 0) > kNearSkin * deepest;
  constexpr double kRegular = 0.25;
  size.is_sure_of_bulk = is_water || misfit < kRegular;
  size.mean_radius_mm = median(depths) / (2 * size.per_mm);
  const double needed = std::max(kFieldsAtLeast * field_radius, kRadiusPerDepth * deepest / size.per_mm);
  size.widest_radius_mm = size.is_cut_off ? std::min(needed, most_radius) : field_radius + pitch;
  return size;
}

Grid coarse_grid_for(const ScanShape& shape, const BodySize& size) {
  constexpr double kMostVoxelsAcross = 128, kLeastSlicesInBeam = 4;
  const double radius = size.widest_radius_mm;
  const double across_mm = shape.is_transposed ? shape.row_mm : shape.column_mm;
  const double up_mm = shape.is_transposed ? shape.column_mm : shape.row_mm;
  const double width =
      std::max({2 * shape.field.outer_radius_mm() / kVoxelsAcrossField, 2 * radius / kMostVoxelsAcross, across_mm});
  // Backprojection samples the views at the voxels' middles, so a thin beam needs thin slices.
  const double beam_mm = up_mm * (shape.is_transposed ? shape.columns : shape.rows);
  const double height = std::max(std::min(width, beam_mm / kLeastSlicesInBeam), up_mm);
  const Stretch lit = shape.heights_within(radius);
  const int side = 2 * static_cast<int>(std::ceil(radius / width));
  const int slices = static_cast<int>(std::ceil((lit.high - lit.low) / height)) + 2;
  const Vec3 center = shape.field.center();
  return Grid::centered({side, side, slices}, {width, width, height}, {center.x, center.y, (lit.low + lit.high) / 2});
}

}  // namespace conestream
