#pragma once

#include <filesystem>
#include <vector>

#include "core/setup/beam_settings.hpp"

namespace conestream {

/// The rows of a table with the headings kev and photons, of one with only those two columns, or of an export from
/// SpekPy or SpekCalc. Throws an InputError that names the line. The values are not judged here.
std::vector<SpectrumLine> read_spectrum(const std::filesystem::path& path);

}  // namespace conestream
