#include "service/open_scan.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"

namespace conestream {
namespace {

constexpr std::size_t kFramesInRate = 30;

std::atomic<std::uint64_t> scans_opened = 0;

double frames_per_second(const std::vector<FrameMessage>& frames, std::size_t received) {
  received = std::min(received, frames.size());  // The others came from a journal, or long ago.
  if (received < 2) return 0;
  const std::size_t intervals = std::min(received - 1, kFramesInRate);
  const double last_ms = frames.back().age.milliseconds();
  const double span_ms = frames[frames.size() - 1 - intervals].age.milliseconds() - last_ms;
  return span_ms > 0 ? 1000 * static_cast<double>(intervals) / span_ms : 0;
}

}  // namespace

OpenScan::OpenScan(ScanRecord record) : record_(std::move(record)) { follow_plan(); }

/// What was shown under the plan before may lie another way round, so the scan gets a new number.
void OpenScan::follow_plan() {
  number_ = ++scans_opened;
  patient_ = patient_of(record_.plan.start, record_.plan.protocol().setup().patient_position);
  for (const std::string& warning : patient_.warnings) logging::warning("scan '{}': {}", record_.name, warning);
  record_.journal_plan();
  feed();
}

void OpenScan::add(FrameMessage message) {
  running_ = running_ && !record_.views.has(message.index);
  record_.add(std::move(message));
  feed();
}

bool OpenScan::would_replace(const FrameMessage& message) const {
  if (!running_) return false;
  const Reconstructor& judge = *record_.plan.protocol().reconstructor();
  return judge.would_discard(record_.views.frame_of(message.index).frame) && !judge.would_discard(message.frame);
}

void OpenScan::recalibrate() {
  record_.plan.awaits_flat_field = true;
  record_.journal_plan();
}

void OpenScan::replan(ReadingPlan plan) {
  running_ = running_ && plan.choice.protocol == record_.plan.choice.protocol && plan.choice.doubt.empty() &&
             plan.flat_field == record_.plan.flat_field;
  obstacle_.clear();
  record_.plan = std::move(plan);
  follow_plan();
}

std::vector<FrameMessage> OpenScan::take_since(HeldViews::Mark mark) {
  std::vector<FrameMessage> taken = record_.take_since(mark);
  running_ = running_ && taken.empty();
  return taken;
}

/// The frames that the journal has are still in host memory, where no CUDA error can reach them.
bool OpenScan::falls_back_from(const std::exception& error) {
  Protocol& protocol = record_.plan.protocol();
  if (protocol.backend() != BackendKind::cuda || dynamic_cast<const InputError*>(&error) != nullptr) return false;
  const std::string& how = record_.draft.value().recovery.emplace_back(
      fmt::format("redone on the CPU from its raw frames, after the GPU failed: {}", error.what()));
  logging::error("scan '{}' is {}", record_.name, how);
  protocol.leave_gpu();
  running_ = false;
  return true;
}

void OpenScan::feed() {
  ReadingPlan& plan = record_.plan;
  if (!running_ && std::exchange(plan.awaits_flat_field, false)) {
    plan.flat_field = plan.protocol().flat_field();
    record_.journal_plan();
    obstacle_.clear();
  }
  if (!obstacle_.empty()) return;
  try {
    if (!plan.choice.doubt.empty()) throw InputError("{}", plan.choice.doubt);
    if (!running_) {
      plan.protocol().begin(plan.flat_field);
      running_ = true;
      fed_ = 0;
    }
    for (; fed_ < record_.views.frames().size(); ++fed_) {
      const FrameMessage& next = record_.views.frames()[fed_];
      plan.protocol().reconstructor()->add(
          {next.index, [frame = next.frame] { return frame; }, next.angle_deg, next.dose});
    }
  } catch (const std::exception& error) {
    if (falls_back_from(error)) return feed();
    running_ = false;
    obstacle_ = error.what();
    logging::warning("holding the frames of scan '{}': {}", record_.name, obstacle_);
  }
}

LiveScan OpenScan::describe() const {
  Protocol& protocol = record_.plan.protocol();
  const Setup& setup = protocol.setup();
  return {.number = number_,
          .name = record_.name,
          .protocol = record_.plan.choice.doubt.empty() ? setup.protocol : "",
          .views_planned = setup.geometry.views(),
          .views_received = record_.views.count(),
          .views_skipped = record_.views.gaps(),
          .frames_per_s = frames_per_second(record_.views.frames(), record_.draft.value().projections),
          .patient = patient_,
          .grid = to_patient(setup.volume.grid, patient_.position),
          .water_per_mm = setup.volume.water_per_mm,
          .obstacle = obstacle_,
          .reconstructor = running_ ? protocol.reconstructor() : nullptr};
}

void OpenScan::reconstruct(FinishedScan& scan) {
  if (record_.plan.awaits_flat_field) running_ = false;
  feed();
  if (!running_) throw Error("{}", obstacle_);
  const double waited_ms = scan.since_last_frame.milliseconds();
  Reconstruction result;
  try {
    result = record_.plan.protocol().reconstructor()->finish();
  } catch (const std::exception& error) {
    if (!falls_back_from(error)) throw;
    return reconstruct(scan);
  }
  for (const Discarded& each : result.discarded) record_.views.discard(each.view);
  scan.result.set_volumes(result.volume, result.resident);
  scan.result.findings = std::move(result.findings);
  ScanReport& report = scan.report;
  report.views_used = result.views_used;
  report.missing_views = std::move(result.missing_views);
  report.discarded = std::move(result.discarded);
  report.clamped_pixels = result.clamped_pixels;
  report.last_frame_ms = waited_ms + result.resident_ms;
  report.last_frame_host_ms = waited_ms + result.host_ms;
}

FinishedScan OpenScan::finish() {
  const LiveScan live = describe();
  FinishedScan scan{.result = {.scan = {.patient = patient_},
                               .number = record_.revision + 1,
                               .hounsfield = live.water_per_mm.has_value()},
                    .report = {.scan = live.name,
                               .revision = record_.revision + 1,
                               .revises = record_.id,
                               .protocol = live.protocol,
                               .views_planned = live.views_planned,
                               .frames_per_s = live.frames_per_s},
                    .since_last_frame = record_.views.frames().back().age};
  try {
    reconstruct(scan);
  } catch (const std::exception& error) {
    scan.result.findings.add(Severity::failed, "no_volume", error.what());
    for (int view = 0; view < live.views_planned; ++view) {
      if (!record_.views.has(view)) scan.report.missing_views.push_back(view);
    }
  }
  const Protocol& protocol = record_.plan.protocol();
  ScanReport& report = scan.report;
  if (record_.plan.choice.doubt.empty()) report.setup = protocol.shared_setup();
  if (record_.plan.start) report.token = record_.plan.start->token;
  report.has_streamed_flat_field = record_.plan.flat_field != protocol.configured_flat_field();
  report.recovery = record_.draft.value().recovery;
  report.backend = protocol.backend();
  report.started_at = record_.started_at;
  if (record_.plan.is_doubted())
    scan.result.findings.add(Severity::failed, "doubtful_views", record_.plan.start->doubt);
  return scan;
}

}  // namespace conestream
