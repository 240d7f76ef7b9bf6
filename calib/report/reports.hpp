#pragma once

#include "calib/axis/axis.hpp"
#include "calib/beads/beads.hpp"
#include "calib/beam/beam.hpp"
#include "calib/detector/detector.hpp"
#include "calib/report/report.hpp"
#include "calib/water/water.hpp"

namespace conestream {

/// `earlier_map` has the detector's size, or is empty.
Report report_on(const DetectorCalibration& panel, const Image<std::uint8_t>& earlier_map);

/// Reconstructs slices of the scan before and after.
Report report_on(const AxisCalibration& fit, const RecordedScan& scan);

Report report_on(const BeadCalibration& fit, const RecordedScan& scan, const std::vector<Bead>& beads, PoseFrame frame);

Report report_on(const WaterCalibration& fit);
Report report_on(const BeamCalibration& fit);

}  // namespace conestream
