#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "core/frame.hpp"
#include "core/setup.hpp"
#include "stages/filter/virtual_detector.hpp"
#include "stages/survey/frame_survey.hpp"

namespace conestream {

/// Gives a frame by its index, to any thread and as often as asked.
using FrameReader = std::function<Frame(int)>;

/// A recorded scan, and what is believed about its scanner.
struct RecordedScan {
  Setup setup;
  FrameReader frame;
  std::vector<double> frame_kv;  ///< The voltages that frames state themselves. They overrule the setup's.
};

/// The voltage that a scan's frames state, or else its setup. One of them must state it. Throws an InputError, which
/// names the scan by `number`, if the voltage does more than waver.
double steady_kv(const RecordedScan& scan, int number);

/// The least binning that leaves no more than `most_pixels` along either edge.
int binning_for(const Detector& detector, int most_pixels);

/// A scan's line integrals at a binning of the caller's choice.
class Projections {
 public:
  Projections(const RecordedScan& scan, int binning);

  Image<float> at(int view) const;

  /// The pixels of at() that the collimator leaves open.
  OpenField open_field(int view) const;

  /// The grid of at() when the detector has this pose.
  Panel panel(const Pose& pose) const { return Panel::binned(pose, detector_); }

 private:
  FrameCorrection correction_for(const Frame& frame, int view) const;

  FrameReader frame_;
  Detector detector_;
  PixelTables tables_;
};

/// Throws an InputError, which ends with `advice`, if the setup could not be reconstructed with a fitted geometry.
void check_reconstructible(Setup setup, Geometry fitted, std::string_view advice = "");

/// Slices across the whole field of view, in attenuation per mm.
struct Slices {
  std::vector<Image<float>> images;
  double pixel_mm = 0, field_radius_mm = 0;
};

/// Reconstructs the middle slice and, if `count` is more than 1, others up to half way to the field's top.
/// Throws an InputError if the trajectory cannot give a right volume.
Slices reconstruct_slices(RecordedScan scan, int count, int most_pixels);

/// The image after `passes` of the 3x3 binomial kernel, each of which adds a variance of half a pixel squared.
Image<float> smoothed(Image<float> image, int passes);

}  // namespace conestream
