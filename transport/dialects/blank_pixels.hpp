#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/frame.hpp"
#include "stages/frames/pixel_tables.hpp"

namespace conestream {

/// Fills in the pixels for which a detector says that it has no data, as the pipeline does for detector.bad_pixels.
/// They differ from series to series and from frame to frame, so they are filled in the frame itself, which the
/// journal then holds.
class BlankPixels {
 public:
  /// A pixel is blank if it is not zero in `mask`, which may be empty, or if its value is above `saturation` or is the
  /// largest of its type.
  BlankPixels(std::shared_ptr<const PixelTables> tables, const Image<std::uint8_t>& mask, double saturation);

  /// Throws an InputError if the neighbours cannot stand in for the blanks: there are too many, or they form a patch.
  Frame filled(const Frame& frame);

 private:
  enum Flaw : std::uint8_t { none, configured, masked };

  std::vector<int> find_unmasked(const Frame& frame) const;
  void plan(const Frame& frame, const std::vector<int>& unmasked);

  std::shared_ptr<const PixelTables> tables_;
  std::vector<std::uint8_t> flaws_;  ///< One Flaw a pixel.
  double saturation_;

  /// Most frames have the same blanks as the last, so its plan is kept.
  std::optional<std::vector<int>> planned_for_;
  std::vector<std::pair<int, Repair>> repairs_;
};

}  // namespace conestream
