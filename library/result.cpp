#include "library/result.hpp"

#include <algorithm>

#include "core/support/text.hpp"
#include "io/dicom/dicom_export.hpp"
#include "io/files/atomic_file.hpp"
#include "io/volumes/volume_file.hpp"
#include "library/host_locale.hpp"
#include "pipeline/finished/renderer.hpp"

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

std::vector<Result::Finding> detail::public_findings(const Findings& findings) {
  std::vector<Result::Finding> all;
  for (const auto& [severity, code, text] : findings.all())
    all.push_back({static_cast<Result::Severity>(severity), code, text});
  return all;
}

void detail::save_volume(const std::filesystem::path& path, const Volume& volume) {
  with_file_errors([&] { check_writable(path); });
  with_public_errors([&] { check_volume_path(path), check_stream_locale(path); });
  const PlainLocale locale;
  with_file_errors([&] { write_volume(path, volume); });
}

Status Result::status() const { return static_cast<Status>(state_->result.status()); }
const std::vector<Result::Finding>& Result::findings() const { return state_->findings; }
int Result::views_used() const { return state_->views_used; }
const std::vector<int>& Result::missing_views() const { return state_->missing_views; }
const std::vector<std::string>& Result::warnings() const { return state_->warnings; }
const float* Result::voxels() const { return state_->result.host.voxels<float>().data(); }
VoxelGrid Result::grid() const { return detail::to_voxel_grid(state_->result.host.grid); }
bool Result::is_hounsfield() const { return state_->result.hounsfield; }

Slice Result::slice(int axis, int index) const {
  return detail::with_public_errors(
      [&] { return detail::to_slice(Renderer().slice({state_->result.host}, axis, index)); });
}

Segment Result::grow(const Growth& growth) const {
  return detail::with_public_errors([&] {
    if (const auto resident = state_->resident.lock()) {
      return detail::grow_segment(*resident->grower, resident->volume, growth);
    }
    RegionGrower grower;
    return detail::grow_segment(grower, state_->result.host, growth);
  });
}

void Result::save(const std::filesystem::path& path) const { detail::save_volume(path, state_->result.host); }

void Result::save_dicom(const std::filesystem::path& folder, const std::map<std::string, std::string>& fields) const {
  ScanResult named = state_->result;
  detail::with_public_errors([&] {
    check_dicom_export(named);
    named.scan.patient.record = record_of(fields);
  });
  detail::with_file_errors([&] { write_dicom_series(folder, named); });
}

}  // namespace conestream
