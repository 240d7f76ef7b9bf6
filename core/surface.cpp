#include "core/surface.hpp"

#include <map>
#include <numeric>
#include <vector>

namespace conestream {
namespace {

// A cell is the cube between eight voxels. Bit n of a corner's number is its place along axis n, and bit c of a
// cell's pattern says whether corner c is inside.
constexpr int kPatterns = 256;

using Edge = std::pair<int, int>;  ///< The corner inside, and the one outside.

Vec3 middle_of(Edge edge) {
  const auto along = [&](int axis) { return ((edge.first >> axis & 1) + (edge.second >> axis & 1)) / 2.0; };
  return {along(0), along(1), along(2)};
}

/// For each edge that the surface cuts, the next one around its outline. On each face the outline cuts off every
/// stretch of inside corners on its own, so the two cells that share a face agree.
std::map<Edge, Edge> outline_of(int pattern) {
  std::map<Edge, Edge> next;
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2, base = face % 2 << axis, u = 1 << (axis + 1) % 3, v = 1 << (axis + 2) % 3;
    const std::array<int, 4> anticlockwise{base, base | (base != 0 ? u : v), base | u | v, base | (base != 0 ? v : u)};
    const auto corner = [&](int n) { return anticlockwise[n % 4]; };
    const auto is_inside = [&](int n) { return (pattern >> corner(n) & 1) != 0; };
    for (int before = 0; before < 4; ++before) {
      if (is_inside(before) || !is_inside(before + 1)) continue;
      int last = before + 1;
      while (is_inside(last + 1)) ++last;
      next[{corner(before + 1), corner(before)}] = {corner(last), corner(last + 1)};
    }
  }
  return next;
}

/// A loop of over four points is filled from its centre, because a chord could lie in a face and meet a neighbour's.
void fill_loop(const std::vector<Vec3>& loop, std::vector<Triangle>& triangles) {
  if (loop.size() <= 4) {
    for (std::size_t n = 2; n < loop.size(); ++n) triangles.push_back({loop[0], loop[n - 1], loop[n]});
    return;
  }
  const Vec3 center = std::accumulate(loop.begin(), loop.end(), Vec3{}) / static_cast<double>(loop.size());
  for (std::size_t n = 0; n < loop.size(); ++n) triangles.push_back({center, loop[n], loop[(n + 1) % loop.size()]});
}

/// In the cell's own coordinates.
std::vector<Triangle> triangles_of(int pattern) {
  std::vector<Triangle> triangles;
  for (std::map<Edge, Edge> next = outline_of(pattern); !next.empty();) {
    std::vector<Vec3> loop;
    for (auto link = next.extract(next.begin()); link; link = next.extract(link.mapped())) {
      loop.push_back(middle_of(link.key()));
    }
    fill_loop(loop, triangles);
  }
  return triangles;
}

/// Calls `visit(i, pattern)` for the cells that the surface crosses in the row that starts at voxel (-1, j, k).
template <class Visit>
void for_each_crossed_cell(const Volume& mask, int j, int k, const std::uint8_t* empty_row, Visit visit) {
  const auto [columns, rows, slices] = mask.grid.size;
  std::array<const std::uint8_t*, 4> edges{};
  for (int n = 0; n < 4; ++n) {
    const int row = j + n % 2, slice = k + n / 2;
    const bool exists = row >= 0 && row < rows && slice >= 0 && slice < slices;
    edges[n] = exists ? &mask.voxels<std::uint8_t>()[mask.grid.offset(0, row, slice)] : empty_row;
  }
  int near = 0;
  for (int i = 0; i <= columns; ++i) {
    int far = 0;
    for (int n = 0; n < 4 && i < columns; ++n) far |= (edges[n][i] != 0 ? 1 : 0) << 2 * n;
    if (const int pattern = near | far << 1; pattern != 0 && pattern != kPatterns - 1) visit(i - 1, pattern);
    near = far;
  }
}

}  // namespace

void trace_surface(const Volume& mask, const std::function<void(const Triangle&)>& take) {
  std::array<std::vector<Triangle>, kPatterns> table;
  for (int pattern = 0; pattern < kPatterns; ++pattern) table[pattern] = triangles_of(pattern);
  const Grid& grid = mask.grid;
  const bool mirrored = dot(grid.step[0], cross(grid.step[1], grid.step[2])) < 0;
  const std::vector<std::uint8_t> empty_row(grid.size[0]);
  for (int k = -1; k < grid.size[2]; ++k) {
    for (int j = -1; j < grid.size[1]; ++j) {
      for_each_crossed_cell(mask, j, k, empty_row.data(), [&](int i, int pattern) {
        for (Triangle triangle : table[pattern]) {
          for (Vec3& corner : triangle) corner = grid.position(i + corner.x, j + corner.y, k + corner.z);
          if (mirrored) std::swap(triangle[1], triangle[2]);
          take(triangle);
        }
      });
    }
  }
}

}  // namespace conestream
