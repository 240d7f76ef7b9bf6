#include "stages/scatter/lit_area.hpp"

#include <algorithm>
#include <vector>

namespace conestream::scatter {
namespace {

/// The part of a convex polygon in which `edge` is not negative.
std::vector<Vec3> clipped(const std::vector<Vec3>& corners, const PixelFunction& edge) {
  const auto side = [&](Vec3 point) { return edge.x * point.x + edge.y * point.y + edge.constant; };
  std::vector<Vec3> kept;
  for (std::size_t index = 0; index < corners.size(); ++index) {
    const Vec3 from = corners[index], to = corners[(index + 1) % corners.size()];
    if (side(from) >= 0) kept.push_back(from);
    if ((side(from) >= 0) != (side(to) >= 0)) kept.push_back(from + side(from) / (side(from) - side(to)) * (to - from));
  }
  return kept;
}

}  // namespace

LitArea lit_area(const OpenField& lit, int columns, int rows) {
  const double top = std::max(lit.rows.first, 0) - 0.5, bottom = std::min(lit.rows.last, rows - 1) + 0.5;
  std::vector<Vec3> corners{{-0.5, top}, {columns - 0.5, top}, {columns - 0.5, bottom}, {-0.5, bottom}};
  for (int edge = 0; edge < lit.edge_count; ++edge) corners = clipped(corners, lit.edges[edge]);
  if (corners.empty() || bottom <= top) return {};

  for (Vec3& corner : corners) corner = {(corner.x + 0.5) / columns, (corner.y + 0.5) / rows};
  double share = 0;
  for (std::size_t index = 0; index < corners.size(); ++index) {
    share += cross(corners[index], corners[(index + 1) % corners.size()]).z / 2;
  }
  const auto [leftmost, rightmost] = std::ranges::minmax(corners, {}, &Vec3::x);
  const auto [highest, lowest] = std::ranges::minmax(corners, {}, &Vec3::y);
  return {share,
          {static_cast<float>(leftmost.x), static_cast<float>(highest.y), static_cast<float>(rightmost.x - leftmost.x),
           static_cast<float>(lowest.y - highest.y)}};
}

}  // namespace conestream::scatter
