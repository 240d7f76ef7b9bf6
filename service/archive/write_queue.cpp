#include "service/archive/write_queue.hpp"

#include <algorithm>
#include <utility>

#include "core/log.hpp"
#include "service/archive/result_files.hpp"

namespace conestream {
namespace {

constexpr int kMostUntried = 2;
constexpr std::chrono::milliseconds kAskForPatientAfter{10};

auto find_unwritten(ServiceState& state, const std::string& id) {
  return std::ranges::find(state.unwritten, id, [](const UnwrittenScan& each) { return each.scan->report.id; });
}

}  // namespace

WriteQueue::WriteQueue(ScanMonitor& monitor) : monitor_(monitor), thread_([this] { run(); }) {}

WriteQueue::~WriteQueue() { close(); }

void WriteQueue::push(ScanWriter writer) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return std::ranges::count(jobs_, Clock::time_point(), &Job::due) < kMostUntried; });
  jobs_.push_back({std::move(writer)});
  changed_.notify_all();
}

std::vector<std::string> WriteQueue::close() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
  std::vector<std::string> unwritten;
  for (Job& job : std::exchange(jobs_, {})) {
    bool is_written = attempt(job);
    while (!is_written && job.fault.empty()) {  // It only waits for the worklist.
      std::this_thread::sleep_for(kAskForPatientAfter);
      is_written = attempt(job);
    }
    if (is_written) continue;
    const std::string& id = unwritten.emplace_back(job.writer.scan().report.id);
    logging::error("stopping with scan '{}' unwritten; only what its journal holds is left: {}", id, job.fault);
  }
  return unwritten;
}

void WriteQueue::run() {
  for (std::unique_lock lock(mutex_); !is_closing_;) {
    const auto next = std::ranges::min_element(jobs_, {}, &Job::due);
    if (next == jobs_.end()) {
      changed_.wait(lock);
    } else if (const Clock::time_point due = next->due; Clock::now() < due) {
      changed_.wait_until(lock, due);
    } else {
      std::list<Job> taken;
      taken.splice(taken.end(), jobs_, next);
      changed_.notify_all();
      lock.unlock();
      const Clock::time_point began = Clock::now();
      if (attempt(taken.front())) {
        taken.clear();
      } else if (taken.front().fault.empty()) {
        taken.front().due = Clock::now() + kAskForPatientAfter;
      } else {
        taken.front().due = time_to_retry(began);
      }
      lock.lock();
      jobs_.splice(jobs_.end(), taken);
    }
  }
}

bool WriteQueue::attempt(Job& job) {
  const std::string fault_before = std::exchange(job.fault, job.writer.attempt());
  if (job.fault.empty() && job.writer.awaits_patient()) return false;
  if (job.fault.empty()) {
    show_written(job.writer, !fault_before.empty());
  } else if (job.fault != fault_before) {
    show_fault(job.writer.scan(), job.fault, fault_before.empty());
  }
  return job.fault.empty();
}

void WriteQueue::show_fault(const FinishedScan& scan, const std::string& fault, bool is_first) {
  if (is_first) logging::error("scan '{}' stays in memory until it can be written: {}", scan.report.id, fault);
  const auto listed = std::make_shared<FinishedScan>(scan);
  listed->report.write_errors.push_back(fault);
  monitor_.update([&](ServiceState& state) {
    state.write_failures += is_first;
    if (const auto entry = find_unwritten(state, scan.report.id); entry != state.unwritten.end())
      *entry = {listed, fault};
  });
}

void WriteQueue::show_written(const ScanWriter& writer, bool has_failed_before) {
  const FinishedScan& scan = writer.scan();
  const std::vector<std::string>& errors = scan.report.write_errors;
  for (const std::string& cause : errors) logging::error("writing scan '{}': {}", scan.report.id, cause);
  if (errors.empty()) logging::info("wrote {}", writer.folder().string());
  monitor_.remember_written(scan);
  UnwrittenScan freed_outside_the_lock;
  monitor_.update([&](ServiceState& state) {
    if (state.latest && state.latest->lookup && state.latest->report.id == scan.report.id) {
      auto identified = std::make_shared<FinishedScan>(scan);
      identified->result.resident = state.latest->result.resident;
      state.latest = std::move(identified);
    }
    state.scans_written += errors.empty();
    state.write_failures += !errors.empty() && !has_failed_before;
    state.last_write_error = errors.empty() ? "" : errors.front();
    if (const auto entry = find_unwritten(state, scan.report.id); entry != state.unwritten.end()) {
      freed_outside_the_lock = std::move(*entry);
      state.unwritten.erase(entry);
    }
  });
}

}  // namespace conestream
