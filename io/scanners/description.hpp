#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/geometry/pose.hpp"
#include "core/scan/findings.hpp"
#include "core/setup/frame_storage.hpp"

namespace conestream {

/// What is asked of a maker's description of a scan.
struct DescriptionRequest {
  std::filesystem::path file;
  std::optional<std::filesystem::path> frames;  ///< Where they are, if not beside the file.
  std::optional<int> part;                      ///< Of a stacked scan, counted from 1.
};

/// One circular scan as its maker describes it, in our terms. The geometry takes frames as seen from the source, with
/// +z up.
struct ScanDescription {
  std::string maker;
  bool is_seen_from_detector = false;  ///< If so, the real scanner is the mirror image of this geometry.
  int columns = 0, rows = 0;
  std::array<double, 2> pixel_mm{};
  std::optional<double> flat;  ///< The reading in air. The maker's software has already corrected the frames.

  Circle circle;
  std::vector<double> angles_deg;
  std::vector<Pose> poses;         ///< They replace the circle and its angles.
  bool is_offset_of_axis = false;  ///< The file shifts the axis, where other makers shift the panel.
  double panel_offset_mm = 0;      ///< If so, the part of the circle's sideways offset that is the panel's own.

  FrameStorage storage;
  std::optional<std::filesystem::path> frames;  ///< From where `storage.pattern` finds some, if it does.

  Findings findings;
};

/// Whether the file's name is that of a maker's description or projections, whether or not they can be read.
bool is_scanner_file(const std::filesystem::path& path);

/// Throws an InputError that names the cause if the file is cut off, lacks a key, is of a maker that is not supported,
/// describes a scan that is no circle, or leaves open which part of a stacked scan is meant.
ScanDescription read_description(const DescriptionRequest& request);

}  // namespace conestream
