#pragma once

#include <filesystem>

#include "config/setting.hpp"
#include "core/setup.hpp"

namespace conestream {

Detector read_detector(const Setting& section);
Geometry read_geometry(const Setting& section, const Detector& detector, const std::filesystem::path& frames);

}  // namespace conestream
