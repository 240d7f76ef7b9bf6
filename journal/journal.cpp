#include "journal/journal.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <utility>

#include "core/setup/pose_check.hpp"
#include "core/support/version.hpp"
#include "io/files/file.hpp"
#include "journal/fields.hpp"
#include "journal/patient_record.hpp"

namespace conestream {
namespace journal {
namespace {

constexpr std::pair<FrameKind, std::string_view> kKindNames[] = {
    {FrameKind::projection, "projection"}, {FrameKind::dark, "dark"}, {FrameKind::flat, "flat"}};
constexpr Names<FrameKind> kKinds{kKindNames};
constexpr Range kFrameNumber{0, limits::kMaxViews - 1};
constexpr int kDeepestJson = 8;

Json json_of(const StartMessage& start) {
  Json json{{"protocol", or_null(start.protocol)},
            {"protocol_hint", or_null(start.protocol_hint)},
            {"patient_position", or_null(start.patient_position)},
            {"token", start.token},
            {"doubt", start.doubt},
            {"replay", start.replay}};
  for (const PatientField& field : kPatientFields) json[std::string(field.key)] = start.record.*field.value;
  if (start.scanner_to_tracker) json["scanner_to_tracker"] = *start.scanner_to_tracker;
  return json;
}

ScanNote parse_note(const Json& json) {
  ScanNote note{.scan = json.at("scan"),
                .revision = whole_in(json.at("revision"), {1, limits::kMaxViews}),
                .revises = json.at("revises"),
                .doubt = json.at("doubt"),
                .started_at = json.at("started_at"),
                .awaits_flat_field = json.at("awaits_flat_field"),
                .token = json.value("token", ""),
                .key = json.value("key", ""),
                .custody_doubt = json.value("custody_doubt", ""),
                .own_sets = whole_in(json.value("own_sets", Json(0)), {0, 2}),
                .views_before_start = whole_in(json.value("views_before_start", Json(0)), {0, limits::kMaxViews})};
  const Json& start = json.at("start");
  if (start.is_null()) return note;
  note.start = {note.scan, optional_at<std::string>(start, "protocol"),
                optional_at<std::string>(start, "protocol_hint"), optional_at<std::string>(start, "patient_position")};
  for (const PatientField& field : kPatientFields) note.start->record.*field.value = start.value(field.key, "");
  note.start->token = start.value("token", "");
  if (note.token.empty()) note.token = note.start->token;
  note.start->doubt = start.value("doubt", "");
  note.start->replay = start.value("replay", false);
  note.start->scanner_to_tracker = optional_at<std::vector<double>>(start, "scanner_to_tracker");
  return note;
}

PixelType parse_pixel_type(const Json& name) {
  using enum PixelType;
  for (const PixelType type : {uint8, int8, uint16, int16, uint32, int32, float32, float64}) {
    if (name == name_of(type)) return type;
  }
  throw InputError("the pixel type is unknown");
}

FrameMessage parse_frame(const Json& json, const Bytes& data) {
  const Json& shape = json.at("shape");
  const Frame frame{parse_pixel_type(json.at("type")), whole_in(shape.at(1), limits::kDetectorSide),
                    whole_in(shape.at(0), limits::kDetectorSide), data.data};
  if (frame.bytes() != data.size) throw InputError("the frame's shape does not match its bytes");
  const std::optional<double> kv = optional_at<double>(json, "kv");
  check_kv(kv);
  std::optional<Pose> pose;
  if (json.contains("pose")) pose = json["pose"].is_null() ? kLostPose : pose_from(json["pose"].get<PoseRow>());
  return {.kind = kKinds.parse(json.at("kind")),
          .index = whole_in(json.at("frame"), kFrameNumber),
          .frame = frame,
          .angle_deg = optional_at<double>(json, "angle_deg"),
          .dose = optional_at<double>(json, "dose"),
          .kv = kv,
          .pose = pose};
}

template <class T>
void check_fits(const Image<T>& image, const Detector& detector) {
  if (image.empty() || (image.columns == detector.columns && image.rows == detector.rows)) return;
  throw InputError("its calibration does not have the detector's size");
}

class Parser {
 public:
  void apply(const Record& record) {
    const Json json = Json::parse(record.text, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > kDeepestJson) throw InputError("it is nested too deeply");
      return true;
    });
    const Json& type = json.at("record");
    if (type == "scan") journal_.note = parse_note(json), apply_settings();
    if (type == "setup") setup_ = parse_setup(json, record.data), flat_field_.reset();
    if (type == "flat_field") flat_field_ = parse_flat_field(json, record.data);
    if (type == "worklist") journal_.identification = parse_identification(json);
    if (type == "end") journal_.ended_by = json.at("ended_by");
    if (type == "frame") {
      const FrameMessage& added = journal_.frames.emplace_back(parse_frame(json, record.data));
      latest_[added.index] = journal_.frames.size() - 1;
    }
    if (type == "withdrawal") {
      for (const Json& view : json.at("views")) latest_.erase(whole_in(view, kFrameNumber));
    }
  }

  Journal finish() && {
    std::vector<FrameMessage> all = std::exchange(journal_.frames, {});
    for (std::size_t at = 0; at < all.size(); ++at) {
      const auto latest = latest_.find(all[at].index);
      if (latest == latest_.end() || latest->second != at) continue;
      journal_.frames.emplace_back(std::move(all[at])).scan = journal_.note.scan;
    }
    // The start message that was looked up may have turned out to be the next patient's.
    if (journal_.identification && journal_.identification->typed != patient_of(journal_.note.start, {}).record) {
      journal_.identification.reset();
    }
    if (!journal_.setup) apply_settings();
    if (journal_.setup) {
      const Detector& detector = journal_.setup->detector;
      check_fits(detector.bad_pixels, detector);
      check_fits(detector.flat_field.dark, detector), check_fits(detector.flat_field.flat, detector);
      if (const auto& streamed = journal_.flat_field) {
        check_fits(streamed->dark, detector), check_fits(streamed->flat, detector);
      }
    }
    return std::move(journal_);
  }

 private:
  /// Settings wait for the note that follows them, so that a crash never leaves them half changed.
  void apply_settings() {
    if (setup_ || flat_field_) journal_.flat_field = std::exchange(flat_field_, {});
    if (setup_) journal_.setup = std::exchange(setup_, {});
  }

  Journal journal_;
  std::optional<Setup> setup_;
  std::optional<FlatField> flat_field_;
  std::map<int, std::size_t> latest_;
};

Bytes map_file(const std::filesystem::path& path) {
  const std::size_t size = std::filesystem::file_size(path);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* const memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
  const std::string cause = system_cause();
  close(file);
  if (memory == MAP_FAILED) throw InputError("{}", cause);
  Bytes bytes{{memory, [size](void* mapped) { munmap(mapped, size); }}, size};
  // A bad sector is an error here, where it would be a fatal signal at the first touch.
  if (madvise(memory, size, MADV_POPULATE_READ) != 0 && errno == EFAULT) throw InputError("the disk cannot read it");
  return bytes;
}

}  // namespace

Journal parse(const RecordList& records) {
  Parser parser;
  for (int number = 1; const Record& record : records.intact) {
    try {
      parser.apply(record);
    } catch (const std::exception& error) {
      throw InputError("record {} is malformed: {}", number, error.what());
    }
    ++number;
  }
  Journal journal = std::move(parser).finish();
  journal.damaged_records = records.damaged;
  journal.end = records.end;
  return journal;
}

Record record_of(const ScanNote& note) {
  return {text_of({{"record", "scan"},
                   {"scan", note.scan},
                   {"start", note.start ? json_of(*note.start) : Json()},
                   {"revision", note.revision},
                   {"revises", note.revises},
                   {"doubt", note.doubt},
                   {"started_at", note.started_at},
                   {"awaits_flat_field", note.awaits_flat_field},
                   {"token", note.token},
                   {"key", note.key},
                   {"custody_doubt", note.custody_doubt},
                   {"own_sets", note.own_sets},
                   {"views_before_start", note.views_before_start},
                   {"version", version()}})};
}

Record record_of(const FrameMessage& message) {
  const Frame& frame = message.frame;
  Json json{{"record", "frame"},
            {"kind", kKinds(message.kind)},
            {"frame", message.index},
            {"type", name_of(frame.type)},
            {"shape", {frame.rows, frame.columns}},
            {"angle_deg", or_null(message.angle_deg)},
            {"dose", or_null(message.dose)}};
  if (message.kv) json["kv"] = *message.kv;
  if (message.pose) json["pose"] = is_lost(*message.pose) ? Json() : Json(row_of(*message.pose));
  return {text_of(json), {frame.pixels, frame.bytes()}};
}

Record withdrawal_of(const std::vector<int>& views) { return {text_of({{"record", "withdrawal"}, {"views", views}})}; }

Record ending_of(std::string_view ended_by) { return {text_of({{"record", "end"}, {"ended_by", ended_by}})}; }

}  // namespace journal

bool is_journal(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string head(journal::kAlignment, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  return journal::starts_like_a_journal(head);
}

Journal read_journal(const std::filesystem::path& path) {
  require_file(path);
  try {
    return journal::parse(journal::split_records(journal::map_file(path)));
  } catch (const InputError& error) {
    throw InputError("cannot read {}: {}", path.string(), error.what());
  }
}

}  // namespace conestream
