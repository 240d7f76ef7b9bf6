#include "config/beam_forms.hpp"

#include <algorithm>

#include "config/forms.hpp"
#include "config/limits.hpp"
#include "core/support/text.hpp"
#include "io/tables/spectrum_file.hpp"
#include "stages/physics/spectrum.hpp"
#include "stages/physics/tube.hpp"

namespace conestream::forms {
namespace {

std::vector<SpectrumLine> listed_lines(const Setting& setting) {
  constexpr Range kAny{-1e300, 1e300};
  std::vector<SpectrumLine> lines;
  for (const Setting& item : setting.items(1, limits::kMaxSpectrumLines)) {
    if (item.size() != 2) item.refuse("expected a file, or pairs of keV and photons, like [[40, 3], [60, 5]]");
    const auto [kev, photons] = exactly<2>(number(kAny))(item);
    lines.push_back({kev, photons});
  }
  return lines;
}

std::vector<Layer> layers(const Setting& setting, std::size_t most, Range mm, std::string_view expected) {
  const std::vector<std::string> materials = setting.keys();
  if (materials.empty() || materials.size() > most) setting.refuse(expected);
  setting.allow_keys({materials.begin(), materials.end()});
  std::vector<Layer> layers;
  for (const std::string& material : materials) {
    setting.blamed_for([&] { return Material::named(material); });
    layers.push_back({material, setting[material].number(mm)});
  }
  return layers;
}

}  // namespace

std::vector<SpectrumLine> spectrum(const Setting& setting) {
  if (setting.is_number()) setting.refuse("expected a file. Give a tube's voltage as beam.kv");
  std::vector<SpectrumLine> lines = setting.is_list() ? listed_lines(setting) : setting.read_file(read_spectrum);
  for (const auto& [kev, photons] : lines) {
    if (photons < 0 || photons > limits::kMostPhotons) {
      setting.refuse(fmt::format("the {} photons at {} keV are not from 0 to {}", photons, kev, limits::kMostPhotons));
    }
    if (kev < 0 || (kev > kHighestKev && photons > 0)) {
      setting.refuse(fmt::format("{} is not an energy from 0 to {} keV. Give keV, not eV", kev, kHighestKev));
    }
  }
  std::erase_if(lines, [](const SpectrumLine& line) { return line.photons == 0 || line.kev < kLowestKev; });
  if (std::ranges::none_of(lines, [](const SpectrumLine& line) { return line.kev >= limits::kLeastTopKev; })) {
    setting.refuse(fmt::format("it has no photons of {} keV or more. Give keV, not MeV", limits::kLeastTopKev));
  }
  if (lines.size() > limits::kMaxSpectrumLines) {
    setting.refuse(fmt::format("{} lines are over the limit of {}", lines.size(), limits::kMaxSpectrumLines));
  }
  return lines;
}

std::vector<double> voltages(const Setting& setting) {
  // A number with its unit is no file's name, and gets the advice for numbers.
  const auto has_unit = [&] {
    return lower_case(setting.text()).ends_with("kv") || lower_case(setting.text()).ends_with("kvp");
  };
  if (setting.is_number() || (!setting.is_list() && has_unit())) return {setting.number(limits::kKv)};
  return one_a_view(setting, limits::kKv, {"kv", "kvp", "voltage_kv"});
}

std::vector<Layer> filtration(const Setting& setting) {
  return layers(setting, limits::kMaxFilters, limits::kFilterMm,
                fmt::format("expected 1 to {} materials with their mm, like {{Al: 3, Cu: 0.1}}", limits::kMaxFilters));
}

Layer scintillator(const Setting& setting) {
  return layers(setting, 1, limits::kScintillatorMm, "expected one material with its mm, like {CsI: 0.6}").front();
}

void conclude_beam(const Setting& section, BeamSettings& beam) {
  if (!section) return;
  if (!beam.is_stated()) section.refuse("give spectrum or kv. To refine without either, write 'refine: true'");
  section["kv"].excludes(section["spectrum"]);
  if (section["spectrum"] && section["filtration"]) {
    section["filtration"].refuse("it goes with beam.kv. A spectrum is given as it is behind the filters");
  }
  if (beam.kv.empty()) return;
  if (beam.filtration.empty()) beam.filtration = {{"Al", kUsualAluminiumMm}};
  section["filtration"].blamed_for([&] { return Spectrum(beam, std::ranges::min(beam.kv)); });
}

}  // namespace conestream::forms
