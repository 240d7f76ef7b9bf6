#include "stages/frames/field_outline.hpp"

#include <algorithm>
#include <cmath>

namespace conestream {
namespace {

constexpr float kRounding = 1e-2F;

struct Side {
  PixelFunction distance;
  float length = 0;
};

Side side_between(PanelPoint from, PanelPoint to) {
  const float length = std::hypot(to.x - from.x, to.y - from.y);
  const float x = (from.y - to.y) / length, y = (to.x - from.x) / length;
  return {{x, y, -x * from.x - y * from.y}, length};
}

}  // namespace

FieldOutline::FieldOutline(int columns, int rows) : columns_(columns), rows_(rows) {}

std::vector<PanelPoint> FieldOutline::corners() const {
  if (!is_whole()) return corners_;
  const float right = static_cast<float>(columns_ - 1), bottom = static_cast<float>(rows_ - 1);
  return {{0, 0}, {right, 0}, {right, bottom}, {0, bottom}};
}

void FieldOutline::cut(const PixelFunction& edge) {
  const std::vector<PanelPoint> before = corners();
  const auto is_open = [&](PanelPoint point) { return edge(point.x, point.y) >= 0; };
  if (std::ranges::all_of(before, is_open) || std::ranges::none_of(before, is_open)) return;
  corners_.clear();
  for (PanelPoint from = before.back(); const PanelPoint to : before) {
    if (is_open(from) != is_open(to)) {
      const float part = edge(from.x, from.y) / (edge(from.x, from.y) - edge(to.x, to.y));
      corners_.push_back({std::lerp(from.x, to.x, part), std::lerp(from.y, to.y, part)});
    }
    if (is_open(to)) corners_.push_back(to);
    from = to;
  }
}

void FieldOutline::cut(const Rectangle& open) {
  cut(PixelFunction{1, 0, static_cast<float>(-open.column)});
  cut(PixelFunction{0, 1, static_cast<float>(-open.row)});
  cut(PixelFunction{-1, 0, static_cast<float>(open.column + open.width - 1)});
  cut(PixelFunction{0, -1, static_cast<float>(open.row + open.height - 1)});
}

Rectangle FieldOutline::bounds() const {
  if (is_whole()) return {0, 0, columns_, rows_};
  const auto range = [&](float PanelPoint::* axis) {
    const auto [low, high] = std::ranges::minmax(corners_, {}, axis);
    const int first = static_cast<int>(std::ceil(low.*axis - kRounding));
    return Span{first, std::max(static_cast<int>(std::floor(high.*axis + kRounding)), first)};
  };
  const Span across = range(&PanelPoint::x), down = range(&PanelPoint::y);
  return {across.first, down.first, across.size(), down.size()};
}

float FieldOutline::share_of_panel() const {
  if (is_whole()) return 1;
  float twice_area = 0;
  for (PanelPoint from = corners_.back(); const PanelPoint to : corners_) {
    twice_area += from.x * to.y - to.x * from.y;
    from = to;
  }
  return twice_area / 2 / static_cast<float>(std::max(columns_ - 1, 1) * std::max(rows_ - 1, 1));
}

OpenField FieldOutline::open_field(int binning) const {
  OpenField field;
  if (is_whole()) return field;
  std::vector<Side> sides;
  for (PanelPoint from = corners_.back(); const PanelPoint to : corners_) {
    const auto both_at = [](float a, float b, int border) {
      return a == b && (a == 0 || a == static_cast<float>(border));
    };
    const bool is_border = both_at(from.x, to.x, columns_ - 1) || both_at(from.y, to.y, rows_ - 1);
    if (const Side side = side_between(from, to); !is_border && side.length > kRounding) sides.push_back(side);
    from = to;
  }
  // If there are too many, the shortest sides cut off next to nothing.
  std::ranges::stable_sort(sides, std::greater{}, &Side::length);
  field.edge_count = std::min(static_cast<int>(sides.size()), OpenField::kMostEdges);
  const float size = static_cast<float>(binning);
  for (int index = 0; index < field.edge_count; ++index) {
    const auto [x, y, constant] = sides[index].distance;
    // A binned pixel is judged by its raw pixel that lies furthest out.
    field.edges[index] = {x * size, y * size, constant + (std::min(x, 0.0F) + std::min(y, 0.0F)) * (size - 1)};
  }
  const Rectangle box = bounds();
  const int binned_rows = rows_ / binning, first = std::min((box.row + binning - 1) / binning, binned_rows - 1);
  field.rows = {first, std::max((box.row + box.height) / binning - 1, first)};
  return field;
}

}  // namespace conestream
