#include "stages/frames/repairs.hpp"

#include <array>
#include <numeric>

namespace conestream {
namespace {

/// Each leads to a later pixel in row-major order.
constexpr std::array<std::array<int, 2>, 4> kDirections{{{1, 0}, {0, 1}, {1, 1}, {-1, 1}}};

/// For each bad pixel, the steps along each direction to a good one, backwards and forwards. 0 means none.
using Reach = std::array<std::array<int, 2>, kDirections.size()>;

/// Each pixel's answer follows from its neighbour's, so a dead half of the panel costs no more a pixel than a speck.
std::vector<Reach> find_reaches(const std::vector<int>& bad_pixels, int columns, int rows) {
  const int count = static_cast<int>(bad_pixels.size());
  Image<int> index_of(columns, rows, -1);
  for (int index = 0; index < count; ++index) index_of.pixels[bad_pixels[index]] = index;
  std::vector<Reach> reaches(count);
  for (const int side : {0, 1}) {
    for (int visited = 0; visited < count; ++visited) {
      const int index = side == 0 ? visited : count - 1 - visited, sign = side == 0 ? -1 : 1;
      for (std::size_t direction = 0; direction < kDirections.size(); ++direction) {
        const int column = bad_pixels[index] % columns + sign * kDirections[direction][0];
        const int row = bad_pixels[index] / columns + sign * kDirections[direction][1];
        if (column < 0 || column >= columns || row < 0 || row >= rows) continue;
        const int neighbor = index_of.at(column, row), further = neighbor < 0 ? 0 : reaches[neighbor][direction][side];
        if (neighbor < 0 || further > 0) reaches[index][direction][side] = further + 1;
      }
    }
  }
  return reaches;
}

Repair plan_repair(int pixel, const Reach& reach, int columns) {
  constexpr double kOneSided = 1e-9;  // It counts only where no direction has good pixels on both sides.
  Repair repair;
  int taps = 0;
  for (std::size_t direction = 0; direction < kDirections.size(); ++direction) {
    const auto [across, down] = kDirections[direction];
    const double span = reach[direction][0] + reach[direction][1];
    for (const int side : {0, 1}) {
      const int steps = reach[direction][side], other = reach[direction][1 - side];
      if (steps == 0) continue;
      repair.pixel[taps] = pixel + (side == 0 ? -steps : steps) * (down * columns + across);
      repair.weight[taps++] =
          static_cast<float>((other > 0 ? other / span : kOneSided) / (span * span * (across * across + down * down)));
    }
  }
  const float total = std::accumulate(repair.weight, repair.weight + taps, 0.0F);
  for (int tap = 0; tap < taps; ++tap) repair.weight[tap] /= total;
  return repair;
}

}  // namespace

std::vector<Repair> plan_repairs(const Image<std::uint8_t>& bad) {
  std::vector<int> bad_pixels;
  for (int pixel = 0; pixel < std::ssize(bad.pixels); ++pixel) {
    if (bad.pixels[pixel] != 0) bad_pixels.push_back(pixel);
  }
  if (bad_pixels.empty()) return {};
  const std::vector<Reach> reaches = find_reaches(bad_pixels, bad.columns, bad.rows);
  std::vector<Repair> repairs(bad_pixels.size());
  for (std::size_t index = 0; index < repairs.size(); ++index) {
    repairs[index] = plan_repair(bad_pixels[index], reaches[index], bad.columns);
  }
  return repairs;
}

}  // namespace conestream
