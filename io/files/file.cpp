#include "io/files/file.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "core/error.hpp"
#include "core/support/text.hpp"

namespace conestream {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) {
  const std::string last = lower_case(path.extension().string());
  return last == ".gz" ? extension_of(path.stem()) + last : last;
}

std::string system_cause() { return std::generic_category().message(errno); }

void require_file(const fs::path& path) {
  if (access(path.c_str(), R_OK) != 0) throw InputError("cannot read {}: {}", path.string(), system_cause());
  if (fs::is_directory(path)) throw InputError("cannot read {}: it is a folder, and a file is needed", path.string());
  if (!fs::is_regular_file(path)) throw InputError("cannot read {}: it is not a plain file", path.string());
  if (fs::is_empty(path)) throw InputError("{} is empty", path.string());
}

std::string read_small_file(const fs::path& path) {
  constexpr std::size_t kMaxMebibytes = 64;
  require_file(path);
  const std::size_t size = fs::file_size(path);
  if (size > kMaxMebibytes << 20) throw InputError("{} is over the limit of {} MiB", path.string(), kMaxMebibytes);
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw InputError("cannot read {}: {}", path.string(), system_cause());
  }
  return bytes;
}

std::string read_text_file(const fs::path& path) {
  const std::string bytes = read_small_file(path);
  if (bytes.find('\0') != std::string::npos) {
    throw InputError("{} is not UTF-8 text: save it as plain text or CSV in UTF-8", path.string());
  }
  std::string text;
  for (std::size_t at = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < bytes.size(); ++at) {
    if (bytes[at] != '\r') {
      text += bytes[at];
    } else if (bytes[at + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

}  // namespace conestream
