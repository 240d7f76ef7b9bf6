#pragma once

#include "stages/physics/hardening.hpp"
#include "stages/steps/elements.hpp"

/// Refinement's steps on the coarse volume of the whole body.
namespace conestream {

/// The hardness of `attenuation`, less that of `base` where there is one.
struct FindHardness {
  Elements attenuation, base, hardness;
  HardnessCurve curve;

  Index3 extent() const { return hardness.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    hardness(i, j, k) = curve(attenuation(i, j, k)) - (base.exists() ? curve(base(i, j, k)) : 0);
  }
};

/// Turns how much a subset of the views sees of each voxel into the factor for its backprojected residuals. A voxel
/// that few views see takes small steps, or they alone would decide it.
struct FindStepSizes {
  Elements subset;
  Elements coverage;  ///< By all subsets together.
  float subset_share = 1;

  Index3 extent() const { return {subset.size[0], subset.size[1], 1}; }
  CONESTREAM_HD void operator()(int i, int j, int) const {
    constexpr float kLeastShare = 0.3F;
    float best = 0;
    for (int k = 0; k < subset.size[2]; ++k) best = greater(best, coverage(i, j, k));
    for (int k = 0; k < subset.size[2]; ++k) {
      const float seen = greater(subset(i, j, k), subset_share * greater(coverage(i, j, k), kLeastShare * best));
      subset(i, j, k) = seen > 0 ? 1 / seen : 0;
    }
  }
};

/// One step of SART. It leaves zeros in `backprojection`, ready for the next.
struct AddBackprojection {
  Elements body, backprojection, step_sizes;
  Elements mobility;  ///< Each voxel's share of a ray's residual. It is 0 where no body can be.

  Index3 extent() const { return body.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const float change = mobility(i, j, k) * step_sizes(i, j, k) * backprojection(i, j, k);
    body(i, j, k) = greater(body(i, j, k) + change, 0);
    backprojection(i, j, k) = 0;
  }
};

/// What is known of a body beside its views. Beyond the field it is air or tissue. Inside, it is smooth between its
/// edges, which keeps the field's rim from making up for a wrong outline.
///
/// It also says where the next residuals should go: mostly to the outline, which then finds its place in a few rounds.
struct ShapeBody {
  Elements body, blurred, shaped, mobility;
  Elements beyond;  ///< For each column of voxels: 0 in the field, rising to 1 beyond it, and -1 where no body can be.
  float tissue = 0;
  float lift = 0;  ///< Is added to the tissue in the field. The outline then has to give way.

  Index3 extent() const { return body.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    constexpr float kPush = 1.5F, kOutlineMobility = 48;
    const float outside = beyond(i, j, 0), fill = unit_clamped(blurred(i, j, k) / tissue);
    const float pushed = tissue * unit_clamped(0.5F + (fill - 0.5F) * kPush);
    shaped(i, j, k) = outside < 0 ? 0 : mix(smoothed(i, j, k) + lift * fill, pushed, outside);
    mobility(i, j, k) = outside < 0 ? 0 : 1 + outside * kOutlineMobility * fill * (1 - fill);
  }

  CONESTREAM_HD float smoothed(int i, int j, int k) const {
    constexpr float kEdge = 0.1F;  // Of the tissue's value.
    const float own = body(i, j, k);
    float sum = own, weights = 1;
    for (const float other :
         {body.nearest(i - 1, j, k), body.nearest(i + 1, j, k), body.nearest(i, j - 1, k), body.nearest(i, j + 1, k)}) {
      const float step = (other - own) / (kEdge * tissue), weight = 1 / (1 + step * step);
      sum += weight * other;
      weights += weight;
    }
    return sum / weights;
  }
};

/// Beyond the field few views cross, so residuals would leave streaks there that take contrast from what is inside.
/// Only the outline may move freely.
struct FavourField {
  Elements blurred, beyond, mobility;
  float tissue = 0;

  Index3 extent() const { return mobility.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    constexpr float kInAir = 0.1F, kInTissue = 0.02F, kOnOutline = 1.2F;
    const float outside = beyond(i, j, 0), fill = unit_clamped(blurred(i, j, k) / tissue);
    const float own = mix(kInAir, kInTissue, fill) + kOnOutline * fill * (1 - fill);
    mobility(i, j, k) = outside < 0 ? 0 : mix(1, own, outside);
  }
};

/// Where the cone ends, a body most likely goes on as it was.
struct ContinueBeyondCone {
  Elements body, coverage;

  Index3 extent() const { return {body.size[0], body.size[1], 1}; }
  CONESTREAM_HD void operator()(int i, int j, int) const {
    constexpr float kUnseen = 0.3F, kSeen = 0.9F;  // Of the column's best coverage.
    int best = 0;
    for (int k = 0; k < body.size[2]; ++k) best = coverage(i, j, k) > coverage(i, j, best) ? k : best;
    const float most = greater(coverage(i, j, best), 1e-30F);
    for (int way = -1; way <= 1; way += 2) {
      for (int k = best + way; k >= 0 && k < body.size[2]; k += way) {
        const float trust = unit_clamped((coverage(i, j, k) / most - kUnseen) / (kSeen - kUnseen));
        body(i, j, k) = mix(body(i, j, k - way), body(i, j, k), trust);
      }
    }
  }
};

/// Replaces a body by a smooth one where it is both in a cylinder and in a box. Their edges are soft.
struct FlattenField {
  Elements body, smooth;
  float center[2] = {}, radius = 0, low[3] = {}, high[3] = {};  ///< In voxels.

  Index3 extent() const { return body.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    constexpr float kSoftShare = 0.15F, kSoftVoxels = 3;
    const auto inside = [&](int index, int axis) {
      return lesser(index - low[axis], high[axis] - index) / kSoftVoxels;
    };
    const float x = i - center[0], y = j - center[1];
    const float share = unit_clamped((1 - sqrtf(x * x + y * y) / radius) / kSoftShare) *
                        unit_clamped(lesser(lesser(inside(i, 0), inside(j, 1)), inside(k, 2)));
    body(i, j, k) = mix(body(i, j, k), smooth(i, j, k), share);
  }
};

/// Keeps the values in a box from 0 to `most`.
struct CapValues {
  Elements values;
  Index3 first{}, size{};
  float most = 0;

  Index3 extent() const { return size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    float& value = values(first[0] + i, first[1] + j, first[2] + k);
    value = lesser(greater(value, 0), most);
  }
};

}  // namespace conestream
