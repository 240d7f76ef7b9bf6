#include "stages/motion/upright_view.hpp"

namespace conestream {
namespace {

constexpr Vec3 kDown{0, 0, -1};

struct Facing {
  Vec3 forward, right;
  double distance;
  double magnification;  ///< From the pivot's plane to the panel's middle.

  Facing(const Pose& panel, Vec3 pivot) {
    const Vec3 level{pivot.x - panel.source.x, pivot.y - panel.source.y, 0};
    distance = norm(level);
    forward = level / distance;
    right = cross(kDown, forward);
    magnification = dot(panel.center - panel.source, forward) / distance;
  }
};

}  // namespace

Pose UprightDetector::pose_for(const Pose& panel) const {
  const Facing facing(panel, pivot);
  return {panel.source, panel.center, facing.magnification * column_mm * facing.right,
          facing.magnification * row_mm * kDown};
}

UprightView UprightDetector::view_for(const Pose& panel) const {
  const Facing facing(panel, pivot);
  const Pose upright = pose_for(panel);
  const Vec3 first_ray = upright.pixel(0, 0, columns, rows) - panel.source;
  const Vec3 first = panel.source + first_ray / facing.magnification - pivot;
  UprightView view{.to_panel = {},
                   .forward_x = static_cast<float>(facing.forward.x),
                   .forward_y = static_cast<float>(facing.forward.y),
                   .distance = static_cast<float>(facing.distance),
                   .source_down = static_cast<float>(dot(panel.source - pivot, kDown)),
                   .first_right = static_cast<float>(dot(first, facing.right)),
                   .first_down = static_cast<float>(dot(first, kDown)),
                   .column_mm = static_cast<float>(column_mm),
                   .row_mm = static_cast<float>(row_mm)};
  const Vec3 first_panel_ray = panel.pixel(0, 0, panel_columns, panel_rows) - panel.source;
  const Vec3 parts[] = {upright.column_step, upright.row_step, first_ray};
  for (int from = 0; from < 3; ++from) {
    const Vec3 on_panel = coordinates(parts[from], panel.column_step, panel.row_step, first_panel_ray);
    for (int to = 0; to < 3; ++to) view.to_panel[to][from] = static_cast<float>(on_panel[to]);
  }
  return view;
}

}  // namespace conestream
