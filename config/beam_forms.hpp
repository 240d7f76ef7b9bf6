#pragma once

#include <vector>

#include "config/setting.hpp"
#include "core/setup/beam_settings.hpp"

// The forms of the settings under `beam`.
namespace conestream::forms {

/// A file, or a list of pairs of an energy and its photons. Lines without photons are left out.
std::vector<SpectrumLine> spectrum(const Setting& setting);

/// One number, or a list or a table with one for each view.
std::vector<double> voltages(const Setting& setting);

/// Materials with their thicknesses, as in {Al: 3, Cu: 0.1}.
std::vector<Layer> filtration(const Setting& setting);
Layer scintillator(const Setting& setting);

/// Refuses contradictions, and gives a tube without stated filtration the usual one.
void conclude_beam(const Setting& section, BeamSettings& beam);

}  // namespace conestream::forms
