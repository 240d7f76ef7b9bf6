#include "core/scan/scan_patient.hpp"

#include "core/error.hpp"

namespace conestream {

ScanPatient patient_of(const std::optional<StartMessage>& start, std::optional<PatientPosition> configured) {
  ScanPatient patient{configured};
  if (!start) return patient;
  const auto take = [&](const auto& read) {
    try {
      read();
    } catch (const InputError& error) {
      patient.warnings.push_back(fmt::format("left out of the start message: {}", error.what()));
    }
  };
  if (start->patient_position) {
    patient.position.reset();
    take([&] { patient.position = parse_patient_position(*start->patient_position); });
  }
  for (const PatientField& field : kPatientFields) {
    PatientRecord alone;
    alone.*field.value = start->record.*field.value;
    take([&] { patient.record.*field.value = checked(alone).*field.value; });
  }
  return patient;
}

}  // namespace conestream
