#include <memory>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/files/file.hpp"
#include "service/archive/result_files.hpp"
#include "service/archive/scan_folders.hpp"
#include "service/store/late_export.hpp"
#include "service/store/owed_results.hpp"
#include "tools/commands/subcommands.hpp"
#include "tools/dicom_options.hpp"
#include "transport/api/documents.hpp"
#include "transport/dicom/storage_client.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

struct StoreArguments {
  std::vector<fs::path> paths;
  std::string peer;
  bool release = false;
  DicomOptions dicom;
};

/// One series to send.
struct Consignment {
  fs::path path;
  bool is_result = false;  ///< The folder of a quick or a refined result, and not plain DICOM.
};

bool has_failed(const Json& report) { return report.is_object() && report.at("status") == name_of(ScanStatus::failed); }

void require_sendable(const fs::path& result_folder, bool release) {
  if (read_report(result_folder).is_null() && fs::exists(result_folder / kUnreportedMark)) {
    throw InputError("{} is not finished", result_folder.string());
  }
  if (const std::string cause = why_held(result_folder); !cause.empty() && !release) {
    throw InputError("{} is held, because {}. Check it, and then add --release", result_folder.string(), cause);
  }
}

/// A slice, a mask or the folder of a series is held along with the result that it lies in.
Consignment plain_consignment(const fs::path& path, bool release) {
  const fs::path folder = fs::is_directory(path) ? fs::canonical(path) : fs::canonical(path).parent_path();
  require_sendable(folder.filename() == kDicomFolder ? folder.parent_path() : folder, release);
  return {path};
}

/// Throws an InputError if nothing there may be sent.
std::vector<Consignment> consignments_at(const fs::path& path, bool release) {
  if (!fs::is_directory(path)) {
    require_file(path);
    return {plain_consignment(path, release)};
  }
  require_sendable(path, release);
  const Json report = read_report(path);
  if (report.is_null() && !fs::is_directory(path / kDicomFolder)) {
    if (series_files(path).empty()) throw InputError("{} is no scan's folder, and has no .dcm files", path.string());
    return {plain_consignment(path, release)};
  }
  if (has_failed(report)) throw InputError("{} has failed, and a failed scan is never sent", path.string());
  std::vector<Consignment> consignments{{path, true}};
  if (const Json refined = read_report(path / kRefinedFolder); !refined.is_null() && !has_failed(refined)) {
    require_sendable(path / kRefinedFolder, release);
    consignments.push_back({path / kRefinedFolder, true});
  }
  for (const Consignment& consignment : consignments) {
    if (fs::exists(consignment.path / kDicomFolder)) continue;
    export_written_result(consignment.path);
    require_sendable(consignment.path, release);  // Its study may have turned out to be another patient's.
  }
  return consignments;
}

StoreRecord send_result(const fs::path& folder, const std::string& peer, const FileSender& send) {
  if (const std::optional<StoreDebt> debt = StoreMark(folder).read(); debt && debt->peer == peer) {
    return send_owed_series(folder, peer, send);
  }
  StoreRecord record = send_files(result_files(folder), send);
  record.peer = peer;
  // A copy for some other peer changes neither what is owed to the archive nor what the report says of that.
  Json noted = read_report(folder)["archive"];
  if (record.state != StoreState::stored || (noted.is_object() && noted["peer"] != peer)) return record;
  try {
    note_in_report(folder, record);
  } catch (const std::exception& error) {
    logging::warning("the report does not say that the series is stored: {}", error.what());
  }
  return record;
}

StoreRecord send_plain(const fs::path& path, const FileSender& send) {
  return send_files(fs::is_directory(path) ? series_files(path) : std::vector{path}, send);
}

bool send_consignment(const Consignment& consignment, const DicomPeer& archive) {
  const FileSender send = dial_archive(archive);
  const StoreRecord record =
      consignment.is_result ? send_result(consignment.path, archive.name, send) : send_plain(consignment.path, send);
  const std::string path = consignment.path.string();
  const std::string cause = record.cause + (record.comment.empty() ? "" : ", " + json_text(record.comment));
  if (record.state != StoreState::stored) {
    logging::error("{} is not stored: {}", path, cause);
    return false;
  }
  if (!cause.empty()) logging::warning("{}: {}", path, cause);
  const std::string& id = record.temporary_patient_id;
  fmt::print("{} has stored {}{}\n", archive.name, path, id.empty() ? "" : ", under the temporary patient ID " + id);
  return true;
}

void store(const StoreArguments& arguments) {
  const DicomPeer archive = arguments.dicom.only_peer("--to", arguments.peer);
  int unfit = 0, unsent = 0;
  for (const fs::path& path : arguments.paths) {
    try {
      for (const Consignment& consignment : consignments_at(path, arguments.release))
        unsent += !send_consignment(consignment, archive);
    } catch (const InputError& error) {
      if (arguments.paths.size() == 1) throw;
      logging::error("{}", error.what());
      ++unfit;
    }
  }
  if (unsent > 0) throw Error("{} has not stored {} series", archive.name, unsent);
  if (unfit > 0) throw InputError("{} of the {} paths could not be sent", unfit, arguments.paths.size());
}

}  // namespace

void add_store(Command program) {
  Command command = program.subcommand("store", "Send finished scans to a DICOM archive");
  const auto arguments = std::make_shared<StoreArguments>();
  command.option("SCAN", &arguments->paths, "A scan's folder, a folder of .dcm files, or a DICOM file").required();
  command.option("--to", &arguments->peer, "The archive").required().shown_as(DicomOptions::kPeerForm);
  command.option("--release", &arguments->release, "Also send a scan that the service has held back");
  arguments->dicom.add_to(command);
  command.on_run([arguments] { store(*arguments); });
}

}  // namespace conestream
