#include "io/images/png_rows.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "io/files/inflater.hpp"
#include "io/files/isal.hpp"

namespace conestream {
namespace {

/// The contents of the IDAT chunks, piece by piece.
class PixelChunks {
 public:
  explicit PixelChunks(std::istream& file) : file_(file) {}

  /// Nothing after the last piece, or after damage.
  std::string_view next() {
    while (left_ == 0) {
      if (!begin_chunk()) return {};
    }
    const std::size_t count = std::min<std::size_t>(left_, piece_.size());
    file_.read(piece_.data(), static_cast<std::streamsize>(count));
    add_to_checksum({piece_.data(), count});
    left_ -= count;
    if (left_ == 0 && read_number() != checksum_) file_.setstate(std::ios::failbit);
    return {piece_.data(), file_ ? count : 0};
  }

  /// Whether the file goes on to its last chunk.
  bool end_soundly() {
    while (!next().empty()) continue;
    return static_cast<bool>(file_);
  }

 private:
  std::uint32_t read_number() {
    std::uint32_t big_endian = 0;
    file_.read(reinterpret_cast<char*>(&big_endian), sizeof big_endian);
    return ntohl(big_endian);
  }

  void add_to_checksum(std::string_view bytes) { checksum_ = crc32_of(bytes, checksum_); }

  bool begin_chunk() {
    if (!file_ || type_ == "IEND") return false;
    const std::uint32_t length = read_number();
    file_.read(type_.data(), std::ssize(type_));
    checksum_ = 0;
    add_to_checksum(type_);
    left_ = type_ == "IDAT" ? length : 0;
    if (left_ == 0) {
      file_.ignore(length);
      read_number();
    }
    return true;
  }

  std::istream& file_;
  std::string type_ = "IHDR", piece_ = std::string(1 << 16, '\0');
  std::uint32_t left_ = 0, checksum_ = 0;
};

enum class Filter : std::uint8_t { none, sub, up, average, paeth };

/// The neighbour nearest to left + above - corner. Noise would defeat a branch, so masks make the choice.
int paeth(int left, int above, int corner) {
  const int to_left = std::abs(above - corner), to_above = std::abs(left - corner);
  const int to_corner = std::abs(left + above - 2 * corner);
  const auto pick = [](bool first, int a, int b) { return b ^ ((a ^ b) & -static_cast<int>(first)); };
  return pick(to_left <= std::min(to_above, to_corner), left, pick(to_above <= to_corner, above, corner));
}

/// Adds to each byte its prediction from the same byte of three neighbours, and reverses each pixel's bytes.
template <int kPixelBytes, class Predict>
void restore(const std::uint8_t* filtered, const std::uint8_t* above, std::uint8_t* row, std::size_t bytes,
             Predict predict) {
  std::array<std::uint8_t, kPixelBytes> left{}, corner{};
  for (std::size_t pixel = 0; pixel < bytes; pixel += kPixelBytes) {
    for (int byte = 0; byte < kPixelBytes; ++byte) {
      const std::uint8_t up = above[pixel + byte];
      left[byte] = filtered[pixel + kPixelBytes - 1 - byte] + predict(left[byte], up, corner[byte]);
      row[pixel + byte] = left[byte];
      corner[byte] = up;
    }
  }
}

/// `line` starts with its filter's number.
template <int kPixelBytes>
bool restore_line(const std::vector<std::uint8_t>& line, const std::uint8_t* above, std::uint8_t* row) {
  const auto with = [&](auto predict) { restore<kPixelBytes>(&line[1], above, row, line.size() - 1, predict); };
  const auto filter = static_cast<Filter>(line[0]);
  if (filter == Filter::none) with([](int, int, int) { return 0; });
  if (filter == Filter::sub) with([](int left, int, int) { return left; });
  if (filter == Filter::up) with([](int, int up, int) { return up; });
  if (filter == Filter::average) with([](int left, int up, int) { return (left + up) / 2; });
  if (filter == Filter::paeth) with([](int left, int up, int corner) { return paeth(left, up, corner); });
  return filter <= Filter::paeth;
}

}  // namespace

bool read_grey_png_rows(std::istream& file, std::size_t rows, const Samples& samples) {
  PixelChunks chunks(file);
  Inflater lines(Inflater::Format::zlib, [&] { return chunks.next(); });
  const auto restore_row = samples.pixel_bytes() == 2 ? restore_line<2> : restore_line<1>;
  const std::vector<std::uint8_t> zeros(samples.row_bytes());
  std::vector<std::uint8_t> line(1 + samples.row_bytes());
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint8_t* above = row == 0 ? zeros.data() : samples.row(row - 1);
    if (!lines.read(line.data(), line.size()) || !restore_row(line, above, samples.row(row))) return false;
  }
  return lines.ends_soundly() && chunks.end_soundly();
}

}  // namespace conestream
