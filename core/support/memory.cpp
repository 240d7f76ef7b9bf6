#include "core/support/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/error.hpp"

namespace conestream {
namespace {

/// Containers and systemd units set their limit on the process's control group or on one above it.
std::size_t least_limit(const char* mount, std::filesystem::path group, const char* file) {
  for (std::size_t least = SIZE_MAX;; group = group.parent_path()) {
    if (std::size_t limit = 0; std::ifstream(mount / group / file) >> limit) least = std::min(least, limit);
    if (!group.has_relative_path()) return least;
  }
}

std::size_t control_group_limit() {
  constexpr std::string_view kVersion1 = ":memory:/", kVersion2 = "0::/";
  std::size_t least = SIZE_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with(kVersion2)) {
      least = std::min(least, least_limit("/sys/fs/cgroup", line.substr(kVersion2.size()), "memory.max"));
    } else if (const std::size_t at = line.find(kVersion1); at != std::string::npos) {
      const std::string group = line.substr(at + kVersion1.size());
      least = std::min(least, least_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return least;
}

}  // namespace

std::size_t host_memory_limit() {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  const auto installed = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min({installed, std::size_t{address_space.rlim_cur}, control_group_limit()});
}

void require_host_memory(std::size_t bytes, std::string_view what) {
  if (const std::size_t limit = host_memory_limit(); bytes > limit) {
    throw InputError("{} needs {} of memory, and this machine allows {}", what, format_bytes(bytes),
                     format_bytes(limit));
  }
}

std::shared_ptr<void> allocate_zeros(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw Error("out of memory: could not allocate {}", format_bytes(bytes));
  madvise(block, bytes, MADV_HUGEPAGE);
  return {block, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

std::string format_bytes(std::size_t bytes) {
  const double megabytes = static_cast<double>(bytes) / 1e6;
  return megabytes < 1000 ? fmt::format("{:.1f} MB", megabytes) : fmt::format("{:.1f} GB", megabytes / 1000);
}

}  // namespace conestream
