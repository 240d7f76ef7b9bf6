#pragma once

#include <vector>

#include "core/setup/beam_settings.hpp"

namespace conestream {

/// What a medical tube has at least, in its window and its fixed filter together.
constexpr double kUsualAluminiumMm = 2.5;

/// The photons that leave a thick tungsten anode at 12 degrees, before any window or filter, by rising energy.
/// The model is meant for 20 to 450 kV. It has no L lines, which lie below 12 keV and pass no usual filter.
std::vector<SpectrumLine> tungsten_spectrum(double kv);

}  // namespace conestream
