#include "library/result.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/atomic_file.hpp"
#include "io/dicom_export.hpp"
#include "io/volume_file.hpp"
#include "library/host_locale.hpp"
#include "pipeline/renderer.hpp"

namespace conestream {
namespace {

PatientRecord record_of(const std::map<std::string, std::string>& fields) {
  PatientRecord record;
  for (const auto& [key, value] : fields) {
    const auto* field = std::ranges::find(kPatientFields, key, &PatientField::key);
    if (field == kPatientFields.end()) {
      std::string keys;
      for (const PatientField& known : kPatientFields) keys.append(keys.empty() ? "" : ", ").append(known.key);
      throw InputError("unknown field {}. The choices are {}", in_quotes(key), keys);
    }
    record.*field->value = value;
  }
  return checked(record);
}

}  // namespace

void detail::save_volume(const std::filesystem::path& path, const Volume& volume) {
  with_file_errors([&] { check_writable(path); });
  with_public_errors([&] { check_volume_path(path), check_stream_locale(path); });
  const PlainLocale locale;
  with_file_errors([&] { write_volume(path, volume); });
}

Status Result::status() const { return state_->status; }
int Result::views_used() const { return state_->views_used; }
const std::vector<int>& Result::missing_views() const { return state_->missing_views; }
const std::vector<std::string>& Result::warnings() const { return state_->warnings; }
const float* Result::voxels() const { return state_->volume.voxels<float>().data(); }
VoxelGrid Result::grid() const { return detail::to_voxel_grid(state_->volume.grid); }
bool Result::is_hounsfield() const { return state_->setup->volume.water_per_mm.has_value(); }

Slice Result::slice(int axis, int index) const {
  return detail::with_public_errors([&] { return detail::to_slice(Renderer().slice({state_->volume}, axis, index)); });
}

Segment Result::grow(const Growth& growth) const {
  return detail::with_public_errors([&] {
    if (const auto resident = state_->resident.lock()) {
      return detail::grow_segment(*resident->grower, resident->volume, growth);
    }
    RegionGrower grower;
    return detail::grow_segment(grower, state_->volume, growth);
  });
}

void Result::save(const std::filesystem::path& path) const { detail::save_volume(path, state_->volume); }

void Result::save_dicom(const std::filesystem::path& folder, const std::map<std::string, std::string>& fields) const {
  const Setup& setup = *state_->setup;
  const DicomExport series = detail::with_public_errors([&] {
    if (status() == Status::failed) throw InputError("a failed scan does not become a series, which would travel on");
    check_dicom_export(setup.patient_position, setup.volume);
    const std::string warning = status() == Status::degraded ? "DEGRADED " : "";
    return DicomExport{setup.patient_position.value(), record_of(fields), warning + setup.protocol, state_->started_at};
  });
  detail::with_file_errors([&] { write_dicom_series(folder, state_->volume, series); });
}

}  // namespace conestream
