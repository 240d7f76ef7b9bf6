#pragma once

#include <optional>
#include <vector>

#include "pipeline/refine/scatter_estimator.hpp"
#include "pipeline/refine/views/measured_views.hpp"

namespace conestream {

/// What tissue attenuates in a scan's volume.
struct TissueScale {
  float soft = 0;  ///< Per mm.
  /// Bone and metal stand out this many times as much as at 70 keV. It is above 1 for a soft beam that is not stated.
  float contrast = 1;
};

/// What lies between a body and its frames in one scan: the spectrum, scatter and photon noise. It makes the RayModel
/// for views of any size.
class BeamModel {
 public:
  /// `estimator` may be null if the beam has no scatter. All must outlive this.
  BeamModel(Operators& operators, ScatterEstimator* estimator, const MeasuredScan& scan, const ScanShape& shape,
            const MeasuredViews& finest);

  RayModel rays(const MeasuredViews& views) const;

  bool has_spectrum() const { return !spectra_.empty(); }
  bool has_scatter() const { return estimator_ != nullptr; }
  const HardnessCurve& hardness() const { return hardness_; }

  /// What water reads in the refined volume, per mm, if that is known.
  std::optional<double> water_per_mm() const { return water_per_mm_; }

  /// What metal is told from in this scan. `bulk` is the attenuation of most of the object.
  TissueScale tissue_scale(float bulk) const;

  /// A little more bone in a voxel predicts this many times as much as its attenuation alone would.
  float bone_gain() const { return bone_gain_; }

  /// Of the line integral of a usual ray through the body, in the finest views.
  float usual_variance() const { return usual_variance_; }

  /// Estimates the scatter anew from a coarse body that roughly fits `views`.
  void update_scatter(const Volume& body, const MeasuredViews& views, ScatterEstimator::Effort effort);

  /// The median behind the body, after the last update.
  std::optional<double> scatter_to_primary(const MeasuredViews& views) const;

 private:
  std::vector<float> choose_spectra(const MeasuredScan& scan);

  Operators& operators_;
  ScatterEstimator* estimator_;
  const ScanShape& shape_;
  float grid_share_;
  std::optional<double> water_per_mm_;
  std::vector<Spectrum> spectra_;  ///< At even steps of the tube's voltage.
  std::vector<float> spectrum_of_view_;
  HardnessCurve hardness_;
  Volume hardening_table_, view_facts_;
  ProjectionStack scatter_;
  bool has_counts_ = true;
  float usual_integral_ = 0, usual_variance_ = 0, bone_gain_ = 1;
};

}  // namespace conestream
