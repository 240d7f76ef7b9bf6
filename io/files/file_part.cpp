#include "io/files/file_part.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "stages/touched_memory.hpp"

namespace conestream {

bool read_file_part(const std::filesystem::path& path, std::size_t offset, void* bytes, std::size_t count) {
  constexpr std::size_t kPieceBytes = 8 << 20;  // Long enough for a disk, and whole huge pages of a volume.
  std::atomic<bool> is_whole = true;
  const auto read_piece = [&](std::size_t start) {
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(offset + start));
    const auto size = static_cast<std::streamsize>(std::min(kPieceBytes, count - start));
    if (!file.read(static_cast<char*>(bytes) + start, size)) is_whole = false;
  };
  if (count <= kPieceBytes) {
    read_piece(0);
  } else {
    tbb::parallel_for(std::size_t{0}, count, kPieceBytes, read_piece);
  }
  return is_whole;
}

void claim_pages(void* bytes, std::size_t count, const std::filesystem::path& source) {
  constexpr std::size_t kLeastBytes = 2 << 20, kUsualCompression = 4;
  if (count <= kLeastBytes) return;
  touch_pages(bytes, std::min<std::size_t>(count, kUsualCompression * std::filesystem::file_size(source)));
}

}  // namespace conestream
