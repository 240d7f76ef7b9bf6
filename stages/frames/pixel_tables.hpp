#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/frame.hpp"
#include "core/image.hpp"
#include "core/setup/fwd.hpp"
#include "stages/filter/rectification.hpp"
#include "stages/frames/line_integrals.hpp"

namespace conestream {

/// The host's tables behind a PixelCorrection.
class PixelTables {
 public:
  /// Pixels whose flat is barely above their dark count as bad too. Throws an InputError if most are bad, or if
  /// intensities have no flat.
  PixelTables(const Detector& detector, const std::vector<double>& beam_hardening);

  const std::vector<PixelGain>& gains() const { return gains_; }
  const std::vector<Repair>& repairs() const { return repairs_; }

  /// Points into this object.
  PixelCorrection correction() const;

  /// The logarithm of a frame's dose over the flat's: from the air region if there is one, else from `dose`.
  float log_dose(const Frame& frame, std::optional<double> dose) const;

  /// The raw rows that go into these binned ones, repairs included.
  Span raw_rows_for(Span binned_rows) const;

  /// Why a frame would do the volume more harm than good, if it would: it is blank, saturated or has NaN.
  std::optional<std::string> fault_of(const Frame& frame) const;

  /// The whole correction on the host, for tools that look at projections. The result is binned.
  Image<float> line_integrals(const Frame& frame) const;

 private:
  std::vector<PixelGain> gains_;
  std::vector<Repair> repairs_;
  PixelCorrection settings_;
  std::optional<Rectangle> air_region_;
  std::optional<double> flat_dose_;
  int raw_rows_, repair_reach_ = 0;
};

}  // namespace conestream
