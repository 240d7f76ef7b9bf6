#include "pipeline/scanner/calibration_set.hpp"

namespace conestream {

CalibrationSet::Match CalibrationSet::match(const CalibrationFrame& frame) const {
  const auto held = fingerprints_.find(frame.index);
  if (held == fingerprints_.end()) return Match::missing;
  return held->second == fingerprint(frame.frame, {}, frame.dose) ? Match::repeat : Match::conflict;
}

void CalibrationSet::add(const CalibrationFrame& frame) {
  fingerprints_[frame.index] = fingerprint(frame.frame, {}, frame.dose);
  mean_.add(frame.frame);
  dose_sum_ += frame.dose.value_or(0);
  doses_ += frame.dose.has_value();
}

}  // namespace conestream
