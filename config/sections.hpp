#pragma once

#include <filesystem>

#include "config/setting.hpp"
#include "core/setup.hpp"

namespace conestream {

/// `protocol` is the name that it has unless it states one.
Setup read_setup(const Setting& root, const std::string& protocol, const std::filesystem::path& frames = {});

Detector read_detector(const Setting& section);
Geometry read_geometry(const Setting& section, const Detector& detector, const std::filesystem::path& frames);

}  // namespace conestream
