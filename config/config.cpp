#include "config/config.hpp"

#include "config/limits.hpp"
#include "config/sections.hpp"

namespace conestream {
namespace {

VolumeSettings read_volume_settings(const Setting& section) {
  section.allow_keys({"size", "voxel_mm", "center_mm", "water_per_mm", "mask_outside"});
  const std::vector<Setting> sides = section["size"].items(3, 3);
  const std::array size{sides[0].whole(limits::kVolumeSide), sides[1].whole(limits::kVolumeSide),
                        sides[2].whole(limits::kVolumeSide)};
  const std::vector<double> voxel = section["voxel_mm"].one_or_each(3, limits::kPitchMm);
  Vec3 center;
  if (const Setting given = section["center_mm"]) {
    const std::vector<Setting> at = given.items(3, 3);
    center = {at[0].number(limits::kPositionMm), at[1].number(limits::kPositionMm), at[2].number(limits::kPositionMm)};
  }
  VolumeSettings volume{Grid::centered(size, {voxel[0], voxel[1], voxel[2]}, center)};
  if (const Setting water = section["water_per_mm"]) volume.water_per_mm = water.number(limits::kWaterPerMm);
  if (const Setting mask = section["mask_outside"]) volume.mask_outside = mask.flag();
  return volume;
}

Filter read_filter(const Setting& section) {
  section.allow_keys({"window", "cutoff"});
  Filter filter;
  if (const Setting window = section["window"]) {
    filter.window = static_cast<Window>(window.one_of({"ram-lak", "shepp-logan", "cosine", "hamming", "hann"}));
  }
  if (const Setting cutoff = section["cutoff"]) filter.cutoff = cutoff.number(limits::kCutoff);
  return filter;
}

Corrections read_corrections(const Setting& section) {
  section.allow_keys({"truncation", "rings", "beam_hardening"});
  Corrections corrections;
  if (const Setting truncation = section["truncation"]) corrections.truncation = truncation.flag();
  if (const Setting rings = section["rings"]) corrections.rings = rings.flag();
  if (const Setting polynomial = section["beam_hardening"]) {
    for (const Setting& term : polynomial.items(0, kMaxBeamHardeningTerms)) {
      corrections.beam_hardening.push_back(term.number(limits::kBeamHardeningTerm));
    }
    if (!corrections.beam_hardening.empty() && corrections.beam_hardening[0] <= 0) {
      polynomial.refuse("the first coefficient multiplies p and must be positive. There is no constant term");
    }
  }
  return corrections;
}

GpuSettings read_gpu_settings(const Setting& section) {
  section.allow_keys({"devices", "memory_limit_gb"});
  GpuSettings settings;
  if (const Setting devices = section["devices"]) {
    settings.devices.clear();
    for (const Setting& device : devices.items(1, 16)) settings.devices.push_back(device.whole({0, 255}));
  }
  if (const Setting limit = section["memory_limit_gb"]) {
    settings.memory_limit = static_cast<std::size_t>(limit.number({0.001, 1e4}) * 1e9);
  }
  return settings;
}

PatientPosition read_patient_position(const Setting& setting) {
  const std::string name = setting.text();
  try {
    return parse_patient_position(name);
  } catch (const InputError& error) {
    setting.refuse(error.what());
  }
}

}  // namespace

Setup load_config(const std::filesystem::path& path, const std::filesystem::path& frames) {
  return read_setup(Setting::root_of(path), path.stem().string(), frames);
}

Setup read_setup(const Setting& root, const std::string& protocol, const std::filesystem::path& frames) {
  root.allow_keys(
      {"protocol", "patient_position", "detector", "geometry", "volume", "filter", "corrections", "stream", "gpu"});
  for (const std::string_view name : {"detector", "geometry", "volume"}) {
    if (!root[name]) root[name].refuse("this section is required");
  }
  Setup setup;
  setup.protocol = root["protocol"] ? root["protocol"].text() : protocol;
  if (const Setting position = root["patient_position"]) setup.patient_position = read_patient_position(position);
  setup.volume = read_volume_settings(root["volume"]);
  setup.filter = read_filter(root["filter"]);
  setup.corrections = read_corrections(root["corrections"]);
  setup.gpu = read_gpu_settings(root["gpu"]);
  root["stream"].allow_keys({"idle_timeout_s"});
  if (const Setting timeout = root["stream"]["idle_timeout_s"]) setup.idle_timeout_s = timeout.number({0.01, 86'400});
  setup.detector = read_detector(root["detector"]);
  setup.geometry = read_geometry(root["geometry"], setup.detector, frames);
  return setup;
}

}  // namespace conestream
