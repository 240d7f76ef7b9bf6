#pragma once

#include <vector>

#include "core/image.hpp"
#include "stages/frames/open_field.hpp"

namespace conestream {

/// A place on the panel, in pixels as they are delivered. Whole numbers are the centres of pixels.
struct PanelPoint {
  float x = 0, y = 0;
};

/// The convex part of the panel that a collimator leaves open, as the host works with it.
class FieldOutline {
 public:
  FieldOutline() = default;

  /// The whole panel.
  FieldOutline(int columns, int rows);

  /// Shades all that lies where the function is negative, or outside the rectangle.
  void cut(const PixelFunction& edge);
  void cut(const Rectangle& open);

  bool is_whole() const { return corners_.empty(); }
  std::vector<PanelPoint> corners() const;

  /// The smallest rectangle of pixels that holds it.
  Rectangle bounds() const;
  float share_of_panel() const;

  /// The binned pixels that lie wholly inside.
  OpenField open_field(int binning = 1) const;

 private:
  int columns_ = 0, rows_ = 0;
  std::vector<PanelPoint> corners_;  ///< Clockwise as a picture is shown. None until something is cut off.
};

}  // namespace conestream
