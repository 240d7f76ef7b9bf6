#include "service/store/store_mark.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <tuple>

#include "io/files/atomic_file.hpp"
#include "service/archive/result_files.hpp"

namespace conestream {

bool StoreMark::exists() const {
  std::error_code unknown;
  return std::filesystem::exists(path_, unknown) || unknown;
}

std::optional<StoreDebt> StoreMark::read() const {
  std::ifstream file(path_);
  if (!file && !exists()) return std::nullopt;
  std::string line;
  std::getline(file, line);
  try {
    const auto head = nlohmann::ordered_json::parse(line);
    StoreDebt debt{head.at("peer"), head.at("hold"), head.at("slices")};
    while (std::getline(file, line)) debt.confirmed.insert(line);
    return debt;
  } catch (const nlohmann::ordered_json::exception&) {
    return StoreDebt{.hold = std::string("its file ") + kFile + " cannot be read"};
  }
}

void StoreMark::set(const StoreDebt& debt) const {
  const nlohmann::ordered_json head{{"peer", debt.peer}, {"hold", debt.hold}, {"slices", debt.slices}};
  std::string text = head.dump() + '\n';
  for (const std::string& file_name : debt.confirmed) text += file_name + '\n';
  replace_text_file(path_, text);
  flush_to_disk(path_);
}

void StoreMark::remove() const {
  std::filesystem::remove(path_);
  flush_to_disk(path_.parent_path());
}

void StoreMark::confirm(const std::string& file_name) const {
  // This must not bring back a mark that another process has just removed.
  const int file = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  const std::string line = file_name + '\n';
  std::ignore = write(file, line.data(), line.size());
  close(file);
}

}  // namespace conestream
