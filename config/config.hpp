#pragma once

#include <filesystem>

#include "core/setup.hpp"

namespace conestream {

/// Reads a configuration and the files that it names. Throws an InputError that names the key and its line.
Setup load_config(const std::filesystem::path& path);

}  // namespace conestream
