#pragma once

#include <cstdint>
#include <vector>

#include "calib/axis/axis_model.hpp"
#include "calib/axis/smooth_view.hpp"
#include "calib/scan.hpp"

namespace conestream {

/// The distance between the columns of the upright picture, and that picture's width and height, in mm.
struct UprightSize {
  double pitch, width, height;

  explicit UprightSize(const Detector& detector);
};

/// Two views whose sources face each other through the object.
struct ViewPair {
  int first, second;
  double fan_deg;      ///< Between the central ray and the line to the other source.
  std::uint32_t rank;  ///< The pairs of low rank are used first.
};

/// A scan's pairs of facing views, and their pictures. A frame is read once, and only if a pair needs it. The coarser
/// pictures are made from the finest. The scan must outlive this.
class FacingScan {
 public:
  explicit FacingScan(const RecordedScan& scan, OffsetOf offset_of = OffsetOf::panel);

  const Detector& detector() const { return detector_; }
  const AxisModel& model() const { return model_; }
  const UprightSize& size() const { return size_; }

  /// Those at which there are pictures, from thumbnails to the finest. Each is about half of the one before.
  const std::vector<int>& binnings() const { return binnings_; }

  bool has_pairs() const { return !pairs_.empty(); }

  /// Up to `most` of the pairs that see enough of each other at this offset, in the order of their angles. They are
  /// spread evenly, and most of them are also chosen for other offsets and counts, so that few frames are read.
  std::vector<ViewPair> pairs_at(double offset_mm, std::size_t most) const;

  /// Reads the views that these pairs still lack, on all cores.
  void read(const std::vector<ViewPair>& pairs);

  /// From any thread, once it has been read.
  const SmoothView& picture(int view, int binning) const;

 private:
  const Detector& detector_;
  AxisModel model_;
  UprightSize size_;
  std::vector<int> binnings_;
  Projections projections_;
  std::vector<ViewPair> pairs_;                    ///< By rank.
  std::vector<std::vector<SmoothView>> pictures_;  ///< By view and binning. A view that is unread has none.
};

}  // namespace conestream
