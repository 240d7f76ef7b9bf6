#include "stages/scatter/key_views.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace conestream::scatter {
namespace {

constexpr int kMostKeys = 256, kMostBlended = 8;

/// Behind a body, scatter varies by about this share of itself, and over about this angle.
constexpr double kVariation = 0.25, kCorrelationAngle = radians(25);

double distance_squared(const Traits& a, const Traits& b) {
  double sum = 0;
  for (std::size_t index = 0; index < a.size(); ++index) sum += (a[index] - b[index]) * (a[index] - b[index]);
  return sum;
}

double correlation(const Traits& a, const Traits& b) {
  return std::exp(-distance_squared(a, b) / (2 * kCorrelationAngle * kCorrelationAngle));
}

/// Rows of a positive definite system, each followed by two right-hand sides. Those become the solutions.
using System = std::array<std::array<double, kMostBlended + 2>, kMostBlended>;

void solve(System& system, int size) {
  for (int pivot = 0; pivot < size; ++pivot) {
    const double diagonal = system[pivot][pivot];
    for (double& value : system[pivot]) value /= diagonal;
    for (int row = 0; row < size; ++row) {
      if (row == pivot) continue;
      const double factor = system[row][pivot];
      for (int column = 0; column < kMostBlended + 2; ++column) system[row][column] -= factor * system[pivot][column];
    }
  }
}

}  // namespace

Traits traits_of(const Pose& pose, const LitArea& lit, const Grid& body) {
  const Vec3 middle = body.center(), beam = normalized(pose.center - pose.source);
  const double radius = norm(body.position(-0.5, -0.5, -0.5) - middle);
  const Vec3 to_source = pose.source - middle, to_panel = pose.center - middle;
  const double source_distance = std::hypot(norm(to_source), radius),
               panel_distance = std::hypot(norm(to_panel), radius);

  // A turn about an axis along the panel moves two of these three directions.
  const double each = std::sqrt(0.5);
  const Vec3 miss = (to_source - dot(to_source, beam) * beam) / radius;
  const std::array vectors{each * beam, each * normalized(pose.column_step), each * normalized(pose.row_step), miss};
  Traits traits{};
  auto next = traits.begin();
  for (const Vec3 vector : vectors) next = std::ranges::copy(std::array{vector.x, vector.y, vector.z}, next).out;

  // Scatter is nearly proportional to the lit area and to the panel's solid angle, so a few percent of them count as
  // much as several degrees.
  constexpr double kLeast = 1e-6;
  const Window& bounds = lit.bounds;
  std::ranges::copy(
      std::array{3 * std::log(source_distance), 3 * std::log(panel_distance), 4 * std::log(lit.share + kLeast),
                 std::log((bounds.width + kLeast) / (bounds.height + kLeast)), 2.0 * bounds.left + bounds.width,
                 2.0 * bounds.top + bounds.height},
      next);
  return traits;
}

std::vector<int> choose_keys(std::span<const Traits> views, double reach) {
  // Each key is the view furthest from the keys so far. On an arc that takes the ends first, and then halves the gaps.
  std::vector<double> to_nearest_key(views.size(), std::numeric_limits<double>::infinity());
  std::vector<int> keys;
  int furthest = 0;
  do {
    keys.push_back(furthest);
    for (std::size_t view = 0; view < views.size(); ++view) {
      to_nearest_key[view] = std::min(to_nearest_key[view], distance_squared(views[view], views[furthest]));
    }
    furthest = static_cast<int>(std::ranges::max_element(to_nearest_key) - to_nearest_key.begin());
  } while (to_nearest_key[furthest] > reach * reach && std::ssize(keys) < kMostKeys);
  return keys;
}

std::vector<KeyShare> blend_for(const Traits& view, std::span<const Traits> keys, double noise) {
  std::vector<std::pair<double, int>> nearest;
  nearest.reserve(keys.size());
  for (int key = 0; key < std::ssize(keys); ++key) nearest.emplace_back(distance_squared(view, keys[key]), key);
  int size = std::min(kMostBlended, static_cast<int>(keys.size()));
  std::ranges::partial_sort(nearest, nearest.begin() + size);
  // Keys that are nothing like the view would only pull it towards their mean.
  while (size > 1 && nearest[size - 1].first > nearest[0].first + 9 * kCorrelationAngle * kCorrelationAngle) --size;

  constexpr int kOfView = kMostBlended, kOfMean = kMostBlended + 1;
  System system{};
  for (int row = 0; row < size; ++row) {
    const Traits& key = keys[nearest[row].second];
    for (int column = 0; column < size; ++column) system[row][column] = correlation(key, keys[nearest[column].second]);
    system[row][row] += noise * noise / (kVariation * kVariation);
    system[row][kOfView] = correlation(key, view);
    system[row][kOfMean] = 1;
  }
  solve(system, size);

  // The keys' mean makes up what the weights lack of 1.
  double view_sum = 0, mean_sum = 0;
  for (int row = 0; row < size; ++row) {
    view_sum += system[row][kOfView];
    mean_sum += system[row][kOfMean];
  }
  std::vector<KeyShare> blend(size);
  for (int row = 0; row < size; ++row) {
    const double weight = system[row][kOfView] + (1 - view_sum) * system[row][kOfMean] / mean_sum;
    blend[row] = {nearest[row].second, static_cast<float>(weight)};
  }
  return blend;
}

}  // namespace conestream::scatter
