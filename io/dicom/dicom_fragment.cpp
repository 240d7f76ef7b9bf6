#include "io/dicom/dicom_fragment.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace conestream {
namespace {

/// Bytes beyond the end count as absent.
std::int64_t big_endian_at(std::string_view bytes, std::size_t at, std::size_t count) {
  std::int64_t number = 0;
  for (std::size_t index = at; index < at + count && index < bytes.size(); ++index) {
    number = number << 8 | static_cast<unsigned char>(bytes[index]);
  }
  return number;
}

/// The header counts the segments, one for each byte of a pixel, and says where each starts.
bool is_sound_rle(std::string_view bytes, FrameShape shape) {
  std::array<std::uint32_t, 16> header{};
  bytes.copy(reinterpret_cast<char*>(header.data()), sizeof header);
  const std::size_t segments = shape.bits / 8;
  if (header[0] != segments || header[1] != sizeof header) return false;
  for (std::size_t segment = 1; segment <= segments; ++segment) {
    if (header.at(segment) >= (segment < segments ? header.at(segment + 1) : bytes.size())) return false;
  }
  return true;
}

constexpr int kJpegLsFrame = 0xFFF7;

bool starts_frame(std::int64_t marker) {
  constexpr int kHuffmanTables = 0xFFC4, kArithmeticTables = 0xFFCC;
  return marker == kJpegLsFrame || (marker >> 4 == 0xFFC && marker != kHuffmanTables && marker != kArithmeticTables);
}

/// Follows the marked segments up to the scan, or to where the next fragment takes over.
bool is_sound_jpeg(std::string_view bytes, FrameShape shape) {
  constexpr int kLowestMarker = 0xFFC0, kScan = 0xFFDA, kFill = 0xFFFF;
  for (bytes.remove_prefix(2); bytes.size() >= 10;) {
    const auto number = [&](std::size_t at, std::size_t count) { return big_endian_at(bytes, at, count); };
    const std::int64_t marker = number(0, 2), bits = number(4, 1);
    if (marker == kScan) break;
    if (marker < kLowestMarker) return false;
    if (starts_frame(marker) && (bits < (marker == kJpegLsFrame ? 2 : 8) || bits > 16 || number(5, 2) != shape.rows ||
                                 number(7, 2) != shape.columns || number(9, 1) != 1)) {
      return false;
    }
    bytes.remove_prefix(std::min<std::size_t>(marker == kFill ? 1 : 2 + number(2, 2), bytes.size()));
  }
  return true;
}

/// The first segment has the picture's far and near corners, and then its components' count, depth and spacing.
bool is_sound_jpeg_2000(std::string_view bytes, FrameShape shape) {
  const auto number = [&](std::size_t at, std::size_t count) { return big_endian_at(bytes, at, count); };
  return number(8, 4) - number(16, 4) == shape.columns && number(12, 4) - number(20, 4) == shape.rows &&
         number(40, 2) == 1 && (number(42, 1) & 0x7F) < shape.bits && number(43, 2) == 0x0101;
}

}  // namespace

bool is_sound_fragment(std::string_view fragment, bool is_rle, FrameShape shape) {
  if (is_rle) return is_sound_rle(fragment, shape);
  if (fragment.starts_with("\xFF\xD8")) return is_sound_jpeg(fragment, shape);
  return !fragment.starts_with("\xFF\x4F\xFF\x51") || is_sound_jpeg_2000(fragment, shape);
}

}  // namespace conestream
