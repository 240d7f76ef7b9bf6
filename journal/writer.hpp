#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "journal/record.hpp"

namespace conestream::journal {

/// Appends records to a file on one thread, and flushes them to the disk on another. Nothing here throws for the disk's
/// sake: records that could not be written are kept, and tried again. One thread at a time calls it.
class Writer {
 public:
  /// What a power cut can cost, while the disk works and the caller uses keep_up().
  static constexpr std::chrono::milliseconds kMostLag{900};
  /// A disk that takes nothing for this long is not waited for.
  static constexpr std::chrono::milliseconds kPatience{2000};

  /// Starts a new file, or goes on at Journal::end of one that exists.
  explicit Writer(const std::filesystem::path& path, std::uint64_t end = 0);
  /// Drops what is not written yet.
  ~Writer();

  /// Gives a writer whose file could not be opened another chance, perhaps in another place.
  void open(const std::filesystem::path& path);

  bool is_open() const;

  /// Returns at once, with the length that the file has once the record is in it.
  std::uint64_t append(Record record);

  /// How much of the file would survive a power cut. Any thread may read it, even after the writer has gone.
  std::shared_ptr<const std::atomic<std::uint64_t>> durable_length() const { return durable_; }

  /// Waits while a record has been unsafe for longer than kMostLag.
  void keep_up();

  /// Waits until every record is safe, or the disk has failed again. Returns whether they are.
  bool flush();

  /// Why records are not getting to the disk, if they are not.
  std::string fault() const;

  /// Whether the file has reached the largest size that it may have, which no freed space will change.
  bool is_too_large() const { return is_too_large_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Entry {
    Record record;
    std::uint64_t offset = 0;
    Clock::time_point appended;
  };

  void write_entries();
  void flush_entries();
  void fail(std::string cause);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  int file_ = -1, folder_ = -1;
  std::deque<Entry> unsafe_;
  std::size_t written_ = 0;  ///< How many of them the system has.
  std::uint64_t end_;
  std::shared_ptr<std::atomic<std::uint64_t>> durable_;
  std::string fault_;
  int failures_ = 0;
  std::atomic<bool> is_too_large_ = false;
  Clock::time_point retry_at_;
  bool stopping_ = false;
  std::jthread writer_, flusher_;
};

}  // namespace conestream::journal
