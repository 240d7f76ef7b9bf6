#pragma once

#include <cmath>

#include "stages/motion/upright_view.hpp"
#include "stages/steps/ray_model.hpp"

/// The steps that fit a volume to the views of a body that moves.
namespace conestream {

/// Takes scatter and hardening out of the measured views, with the help of a body that roughly fits them.
struct LineariseViews {
  RayModel model;
  Elements attenuation, hardness;  ///< The body's line integrals, at any size.
  Elements integrals;
  Elements weights;  ///< 0 in the shade, and 1 for a ray that is no noisier than `usual_variance`.
  float usual_variance = 0;

  Index3 extent() const { return integrals.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    const float known = attenuation.stretched(column, row, view, integrals.size);
    const RayModel::Comparison ray =
        model.compare(column, row, view, known, hardness.stretched(column, row, view, integrals.size));
    const bool is_open = model.open.has(column, row, view);
    integrals(column, row, view) = is_open ? known + ray.residual : known;
    weights(column, row, view) = is_open ? sqrtf(usual_variance / greater(ray.variance, usual_variance)) : 0;
  }
};

/// Resamples views and their weights onto upright detectors. The weights fade to 0 at the panel's edge.
struct SetViewsUpright {
  Elements panel_integrals, panel_weights;
  const UprightView* views = nullptr;
  Elements integrals, weights;

  Index3 extent() const { return integrals.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    const auto part = [&](int index) {
      const float* const factors = views[view].to_panel[index];
      return factors[0] * column + factors[1] * row + factors[2];
    };
    const Index3& size = panel_integrals.size;
    const float scale = 1 / part(2), x = part(0) * scale, y = part(1) * scale;
    const Between across(x, size[0]), down(y, size[1]);
    const float inside = lesser(lesser(x, size[0] - 1 - x), lesser(y, size[1] - 1 - y)) + 0.5F;
    integrals(column, row, view) = panel_integrals.bilinear(across, down, view);
    weights(column, row, view) = unit_clamped(inside / 2) * panel_weights.bilinear(across, down, view);
  }
};

/// Turns a volume's projections into weighted residuals.
struct WeighResiduals {
  Elements rays, measured, weights;

  Index3 extent() const { return rays.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    float& ray = rays(column, row, view);
    ray = weights(column, row, view) * (measured(column, row, view) - ray);
  }
};

/// Calls `visit` with the offsets of a voxel's six neighbours. Where there is none, the offset is 0.
template <class Visit>
CONESTREAM_HD void visit_neighbours(int i, int j, int k, const Index3& size, const Visit& visit) {
  const std::ptrdiff_t row = size[0], slice = row * size[1];
  visit(i > 0 ? -1 : 0);
  visit(i + 1 < size[0] ? 1 : 0);
  visit(j > 0 ? -row : 0);
  visit(j + 1 < size[1] ? row : 0);
  visit(k > 0 ? -slice : 0);
  visit(k + 1 < size[2] ? slice : 0);
}

/// 1 where a volume is flat, and less where it is steeper than `edge` a voxel. It favours no direction.
struct FindFlatness {
  Elements volume, flatness;
  float edge = 1;

  Index3 extent() const { return volume.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const float* const own = &volume(i, j, k);
    float squares = 0;
    visit_neighbours(i, j, k, volume.size, [&](std::ptrdiff_t offset) {
      const float step = own[offset] - own[0];
      squares += step * step;
    });
    flatness(i, j, k) = 1 / (1 + squares / (2 * edge * edge));
  }
};

/// One step of diffusion, which wipes out streaks and leaves edges. The result is not negative.
struct Flatten {
  Elements from, flatness, to;
  float rate = 0;  ///< At most a sixth.

  Index3 extent() const { return to.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const float *const own = &from(i, j, k), *const flat = &flatness(i, j, k);
    float inflow = 0;
    visit_neighbours(i, j, k, to.size,
                     [&](std::ptrdiff_t offset) { inflow += (flat[0] + flat[offset]) / 2 * (own[offset] - own[0]); });
    to(i, j, k) = greater(own[0] + rate * inflow, 0);
  }
};

}  // namespace conestream
