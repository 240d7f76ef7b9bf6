#include "io/files/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <vector>

#include "core/error.hpp"
#include "io/files/file.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// A hidden folder beside the target, so that a rename stays on one file system.
class Staging {
 public:
  explicit Staging(const fs::path& target) {
    std::string name = folder_of(target) / ".conestream-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw InputError("cannot write {}: {}", target.string(), system_cause());
    folder_ = name;
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  const fs::path& folder() const { return folder_; }

 private:
  fs::path folder_;
};

void move_to(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw InputError("cannot write {}: {}", to.string(), system_cause());
}

void flush_one(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const std::string failure = file < 0 || fsync(file) != 0 ? system_cause() : "";
  if (file >= 0) close(file);
  if (!failure.empty()) throw Error("could not flush {} to disk: {}", path.string(), failure);
}

/// Without links, dots or a slash at the end, so that it has a name in a parent.
fs::path resolved(const fs::path& folder) {
  std::error_code failure;
  const fs::path path = fs::weakly_canonical(fs::current_path() / folder, failure);
  if (failure) throw InputError("cannot write {}: {}", folder.string(), failure.message());
  return path.has_filename() ? path : path.parent_path();
}

bool is_mount_point(const fs::path& folder) {
  struct statx status{};
  return statx(AT_FDCWD, folder.c_str(), 0, 0, &status) == 0 && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

}  // namespace

void write_atomically(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  const Staging staging(path);
  const fs::path staged = staging.folder() / path.filename();
  write(staged);
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(staging.folder()), {})) {
    if (file != staged) move_to(file, folder_of(path) / file.filename());
  }
  move_to(staged, path);
}

void write_text_file(const fs::path& path, std::string_view text) {
  check_writable(path);
  write_atomically(path, [&](const fs::path& staged) {
    std::ofstream file(staged, std::ios::binary);
    file << text;
    file.close();
    if (!file) throw Error("could not write {}: {}", path.string(), system_cause());
  });
}

void check_writable(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    throw InputError("cannot write {}: it exists and is not a plain file", path.string());
  }
  if (!fs::is_directory(folder_of(path), ignored)) {
    throw InputError("cannot write {}: the folder {} does not exist", path.string(), folder_of(path).string());
  }
  const Staging trial(path);
}

void write_new_folder(const fs::path& folder, const std::function<void(const fs::path&)>& write) {
  check_new_folder(folder);
  const fs::path target = resolved(folder);
  write_atomically(target, [&](const fs::path& staged) {
    fs::create_directory(staged);
    write(staged);
    // A folder that was made private for these files stays so.
    if (fs::exists(target)) fs::permissions(staged, fs::status(target).permissions());
  });
}

void check_new_folder(const fs::path& folder) {
  const fs::path target = resolved(folder);
  std::error_code ignored;
  if (!fs::exists(target, ignored)) return check_writable(target);
  if (!fs::is_directory(target, ignored) || !fs::is_empty(target, ignored)) {
    throw InputError("cannot write {}: it exists and is not an empty folder", folder.string());
  }
  if (is_mount_point(target) || target == fs::current_path()) {
    throw InputError("cannot replace {}, a mount point or the working folder: name a new folder in it",
                     folder.string());
  }
  const Staging trial(target);
}

void flush_to_disk(const fs::path& path) {
  flush_one(path);
  flush_one(folder_of(path));
}

}  // namespace conestream
