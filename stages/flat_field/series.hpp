#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/frame.hpp"
#include "stages/flat_field/flaw.hpp"

namespace conestream {

/// Frames taken under the same conditions.
struct Series {
  std::string name;  ///< "darks" or "flats", for messages.
  int count = 0;
  std::function<Frame(int)> frame;  ///< For any thread, as often as asked.
};

/// A frame's level is the mean of its pixels. One that is not finite counts as 0.
double level_of(const Frame& frame);

/// Each frame's level. Throws an InputError unless all have this size.
std::vector<double> frame_levels(const Series& series, int columns, int rows);

/// The levels of the frames that belong in an average.
struct LevelRange {
  double least = 0, most = 0;

  bool has(double level) const { return level >= least && level <= most; }
};

struct SeriesAverage {
  Image<float> mean;           ///< Without stray hits.
  Image<float> plain_mean;     ///< Of every value of the frames that were kept.
  Image<Flaw> unsteady;        ///< Noisy and blinking pixels.
  Image<float> least, most;    ///< Of the values as they were read. Empty for a single picture.
  std::vector<double> levels;  ///< Of every frame.
  LevelRange accepted;
  std::vector<int> rejected;  ///< The frames whose level is outside that range.
  long long stray_hits = 0;   ///< Single values of steady pixels that were left out.
  double noise = 0;           ///< Of a usual pixel in one frame, rms.

  /// A picture that needs no averaging.
  static SeriesAverage of(Image<float> picture);

  int frames_used() const { return static_cast<int>(levels.size() - rejected.size()); }
  /// Of the frames that were kept.
  double level() const;
};

/// Averages darks or, given the darks' average, flats. The drift of whole frames, as from tube flicker, is taken out
/// before pixels are judged. Holds a few images, however many frames there are.
SeriesAverage average_series(const Series& series, std::vector<double> levels, LevelRange accepted,
                             const SeriesAverage* darks = nullptr);

}  // namespace conestream
