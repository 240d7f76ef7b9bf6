#include "journal/writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "io/files/file.hpp"

namespace conestream::journal {
namespace {

constexpr mode_t kOwnerAndGroup = 0640;
constexpr std::chrono::milliseconds kRetryAfter{500};
// Enough to keep a fast disk busy, and so little that a slow one is seen to move.
constexpr std::uint64_t kMostUnflushedBytes = 64 << 20;

bool write_at(int file, std::uint64_t& offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno != EINTR) return false;
    const std::size_t done = std::max<ssize_t>(count, 0);
    offset += done;
    bytes.remove_prefix(done);
  }
  return true;
}

bool write_record(int file, std::uint64_t offset, const Record& record) {
  static constexpr std::array<char, kAlignment> kZeros{};
  const std::uint64_t end = offset + record.size();
  const std::string head = offset == kAlignment ? file_head() + record.head(offset) : record.head(offset);
  if (offset == kAlignment) offset = 0;
  return write_at(file, offset, head) && write_at(file, offset, record.data.view()) &&
         write_at(file, offset, {kZeros.data(), end - offset});
}

/// The file's name, and that of its folder, which is new too. Some file systems cannot, and need not.
void flush_names(int folder) {
  fsync(folder);
  const int parent = openat(folder, "..", O_RDONLY | O_CLOEXEC);
  fsync(parent);
  close(parent);
}

}  // namespace

Writer::Writer(const std::filesystem::path& path, std::uint64_t end)
    : end_(std::max<std::uint64_t>(end, kAlignment)), durable_(std::make_shared<std::atomic<std::uint64_t>>(end_)) {
  open(path);
  writer_ = std::jthread([this] { write_entries(); });
  flusher_ = std::jthread([this] { flush_entries(); });
}

Writer::~Writer() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  writer_.join();
  flusher_.join();
  if (file_ >= 0) close(file_), close(folder_);
}

void Writer::open(const std::filesystem::path& path) {
  const Lock lock(mutex_);
  if (file_ >= 0) return;
  const bool is_new = *durable_ == kAlignment;
  file_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | (is_new ? O_CREAT | O_EXCL : 0), kOwnerAndGroup);
  // What a killed process wrote may still be in memory alone.
  if (file_ < 0 || (!is_new && fdatasync(file_) != 0)) fail(system_cause());
  if (file_ >= 0) folder_ = ::open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  changed_.notify_all();
}

bool Writer::is_open() const {
  const Lock lock(mutex_);
  return file_ >= 0;
}

std::uint64_t Writer::append(Record record) {
  const Lock lock(mutex_);
  const std::uint64_t offset = std::exchange(end_, end_ + record.size());
  unsafe_.push_back({std::move(record), offset, Clock::now()});
  changed_.notify_all();
  return end_;
}

void Writer::keep_up() {
  Lock lock(mutex_);
  while (fault_.empty() && !unsafe_.empty() && Clock::now() - unsafe_.front().appended >= kMostLag) {
    const std::uint64_t before = *durable_;
    const auto has_moved = [&] { return *durable_ != before || !fault_.empty(); };
    if (!changed_.wait_for(lock, kPatience, has_moved)) fault_ = "the disk does not answer";
  }
}

bool Writer::flush() {
  Lock lock(mutex_);
  const int failures_before = failures_;
  retry_at_ = {};
  changed_.notify_all();
  changed_.wait(lock, [&] { return file_ < 0 || unsafe_.empty() || failures_ != failures_before; });
  return unsafe_.empty();
}

std::string Writer::fault() const {
  const Lock lock(mutex_);
  return fault_;
}

void Writer::fail(std::string cause) {
  fault_ = std::move(cause);
  ++failures_;
  retry_at_ = Clock::now() + kRetryAfter;
}

void Writer::write_entries() {
  for (Lock lock(mutex_); !stopping_;) {
    if (file_ < 0 || written_ == unsafe_.size() || unsafe_[written_].offset - *durable_ >= kMostUnflushedBytes) {
      changed_.wait(lock);
    } else if (const Clock::time_point retry_at = retry_at_; Clock::now() < retry_at) {
      changed_.wait_until(lock, retry_at);
    } else {
      const Entry& entry = unsafe_[written_];  // The deque changes only at its ends meanwhile.
      const int failures_before = failures_;
      lock.unlock();
      const bool is_written = write_record(file_, entry.offset, entry.record);
      is_too_large_ = !is_written && errno == EFBIG;
      const std::string cause = is_written ? "" : system_cause();
      lock.lock();
      if (!cause.empty()) fail(cause);
      if (failures_ == failures_before) ++written_;
      changed_.notify_all();
    }
  }
}

void Writer::flush_entries() {
  Lock lock(mutex_);
  for (bool is_first = true;; is_first = false) {
    changed_.wait(lock, [&] { return stopping_ || written_ > 0; });
    if (stopping_) return;
    const auto count = static_cast<std::ptrdiff_t>(written_);
    const std::uint64_t length = unsafe_[count - 1].offset + unsafe_[count - 1].record.size();
    lock.unlock();
    const std::string cause = fdatasync(file_) == 0 ? "" : system_cause();
    if (is_first) flush_names(folder_);
    posix_fadvise(file_, 0, static_cast<off_t>(length), POSIX_FADV_DONTNEED);  // Nobody is about to read it.
    lock.lock();
    if (cause.empty()) {
      unsafe_.erase(unsafe_.begin(), unsafe_.begin() + count);
      written_ -= count;
      *durable_ = length;
      if (Clock::now() >= retry_at_) fault_.clear();
    } else {
      written_ = 0;  // The system forgets the pages that it failed to write.
      fail(cause);
    }
    changed_.notify_all();
  }
}

}  // namespace conestream::journal
