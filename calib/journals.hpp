#pragma once

#include <filesystem>

#include "calib/scan.hpp"
#include "core/scan/message.hpp"
#include "stages/flat_field/series.hpp"

/// Calibrating from the service's journals, whose frames state their own angles and doses, and may have gaps.
namespace conestream {

enum class LostViews {
  left_out,
  blank,  ///< Each gets a frame of air, so that every view keeps its number.
};

struct MeasuredRecording {
  RecordedScan scan;              ///< Its geometry and doses are those that the frames state.
  std::vector<double> turns_deg;  ///< For each of its views, the measured angle less the planned one.
  bool has_poses = false;         ///< Frames brought poses of their own.
};

/// The journal's scan on the scanner of `setup`, with the darks, flats and poses that `reconstruct` would use. A frame
/// whose pose cannot be trusted counts as lost.
MeasuredRecording read_recording(const std::filesystem::path& journal, Setup setup, LostViews lost_views);

/// Turns poses that were fitted at the measured angles back to the planned ones. The service then turns each to
/// wherever a later scan's frame says that it was taken.
void turn_back(Geometry& fitted, const std::vector<double>& turns_deg);

/// The darks or the flats of a journal in the service's .calibration folder, or the projections of a scan's.
Series read_journalled_series(const std::string& name, const std::filesystem::path& journal, FrameKind kind);

}  // namespace conestream
