#pragma once

#include <filesystem>

#include "core/scan/scan_result.hpp"

namespace conestream {

/// The code of the warning that a result was kept out of another patient's study.
constexpr const char* kStudyKeptApart = "study_kept_apart";
/// The code of the warning that the book could not be asked whose study that is.
constexpr const char* kStudyUnchecked = "study_unchecked";

/// Gives a result its place in a DICOM study, and a warning if another patient has the study that it should join.
///
/// Scans with one patient ID and accession number share a study, as do scans that name one study's UID. The book of
/// studies lies in the output folder, apart from the scans, so it outlasts both them and the process. The same result
/// always gets the same place, and that is on the disk when this returns. Any thread may call it.
///
/// The result must have passed check_dicom_export(). Throws an Error if the disk refuses.
void place_in_study(const std::filesystem::path& root, ScanResult& result);

}  // namespace conestream
