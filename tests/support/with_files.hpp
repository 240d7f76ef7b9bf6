#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace conestream::test {

/// Gives each test an empty folder.
class WithFiles : public ::testing::Test {
 protected:
  WithFiles() {
    std::string name = std::filesystem::temp_directory_path() / "conestream-test-XXXXXX";
    folder = mkdtemp(name.data());
  }
  ~WithFiles() override { std::filesystem::remove_all(folder); }

  std::filesystem::path put(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  static void cut_in_half(const std::filesystem::path& path) {
    std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  }

  std::filesystem::path folder;
};

}  // namespace conestream::test
