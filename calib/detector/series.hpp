#pragma once

#include <string>
#include <vector>

#include "calib/detector/flaw.hpp"
#include "calib/scan.hpp"

namespace conestream {

/// Frames taken under the same conditions.
struct Series {
  std::string name;  ///< "darks" or "flats", for messages.
  int count = 0;
  FrameReader frame;
};

/// Each frame's mean. Throws an InputError unless all have the size of `like`.
std::vector<double> frame_levels(const Series& series, const Frame& like);

struct SeriesAverage {
  Image<float> mean;
  Image<Flaw> unsteady;        ///< Noisy and blinking pixels.
  Image<float> least, most;    ///< Of the values as they were read.
  std::vector<double> levels;  ///< Of every frame.
  std::vector<int> rejected;   ///< Frames whose level is unlike the others'.
  long long stray_hits = 0;    ///< Single values of steady pixels that were left out.
  double noise = 0;            ///< Of a usual pixel in one frame, rms.

  int frames_used() const { return static_cast<int>(levels.size() - rejected.size()); }
};

/// Averages darks or, given the darks' average, flats. The drift of whole frames, as from tube flicker, is taken out
/// before pixels are judged. Holds a few images, however many frames there are.
SeriesAverage average_series(const Series& series, std::vector<double> levels, const SeriesAverage* darks = nullptr);

}  // namespace conestream
