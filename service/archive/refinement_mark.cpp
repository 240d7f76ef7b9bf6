#include "service/archive/refinement_mark.hpp"

#include <fstream>

#include "io/files/atomic_file.hpp"

namespace conestream {

void RefinementMark::set(const std::string& key) const {
  write_text_file(path_, key + '\n');
  flush_to_disk(path_);
}

std::string RefinementMark::key() const {
  std::string line;
  std::getline(std::ifstream(path_), line);
  return line;
}

int RefinementMark::fatal_attempts() const {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path_, error);
  return error ? 0 : static_cast<int>(bytes - key().size()) - 1;
}

void RefinementMark::set_fatal_attempts(int count) const {
  std::error_code ignored;
  std::filesystem::resize_file(path_, key().size() + 1 + count, ignored);
}

}  // namespace conestream
