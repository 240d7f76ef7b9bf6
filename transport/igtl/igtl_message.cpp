#include "transport/igtl/igtl_message.hpp"

#include <endian.h>
#include <openigtlink/igtl_header.h>
#include <openigtlink/igtl_image.h>
#include <openigtlink/igtl_string.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "core/support/utf8.hpp"

namespace conestream {
namespace {

/// Entry [n][b] is the checksum of the byte b and then n zeros, by the polynomial of ECMA-182.
constexpr auto kCrcTables = [] {
  std::array<std::array<std::uint64_t, 256>, 8> tables{};
  for (std::uint64_t byte = 0; byte < 256; ++byte) {
    std::uint64_t crc = byte << 56;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ (crc >> 63) * 0x42F0E1EBA9EA3693;
      table[byte] = crc;
    }
  }
  return tables;
}();

template <class Packed>
std::string bytes_of(const Packed& packed) {
  return {reinterpret_cast<const char*>(&packed), sizeof packed};
}

/// Seconds since 1970, with 32 bits of fraction.
std::uint64_t time_stamp() {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(std::ldexp(now.count(), 32));
}

std::uint8_t scalar_type_of(PixelType type) {
  constexpr std::array<std::uint8_t, 8> kTypes{IGTL_SCALAR_UINT8,   IGTL_SCALAR_INT8,   IGTL_SCALAR_UINT16,
                                               IGTL_SCALAR_INT16,   IGTL_SCALAR_UINT32, IGTL_SCALAR_INT32,
                                               IGTL_SCALAR_FLOAT32, IGTL_SCALAR_FLOAT64};
  return kTypes[static_cast<std::size_t>(type)];
}

}  // namespace

std::uint64_t igtl_crc(std::string_view bytes, std::uint64_t before) {
  std::uint64_t crc = before;
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    word = be64toh(word) ^ std::exchange(crc, 0);
    for (int byte = 0; byte < 8; ++byte) crc ^= kCrcTables[byte][word >> 8 * byte & 0xFF];
  }
  for (const unsigned char byte : bytes) crc = crc << 8 ^ kCrcTables[0][crc >> 56 ^ byte];
  return crc;
}

IgtlMessage::IgtlMessage(std::string_view type, std::string_view name, std::string_view content, Volume voxels)
    : voxels_(std::move(voxels)) {
  igtl_header header{.version = 1, .timestamp = time_stamp(), .body_size = content.size() + voxels_.bytes()};
  type.copy(header.name, sizeof header.name);
  name.copy(header.device_name, sizeof header.device_name);
  igtl_header_convert_byte_order(&header);
  head_ = bytes_of(header).append(content);
}

std::shared_ptr<IgtlMessage> IgtlMessage::image(std::string_view name, const Volume& volume) {
  const Grid& grid = volume.grid;
  if (volume.location != Location::host || !volume.data || std::ranges::max(grid.size) > UINT16_MAX) {
    throw Error("OpenIGTLink takes a volume in host memory, of up to {} voxels a side", UINT16_MAX);
  }
  igtl_image_header header{.version = IGTL_IMAGE_HEADER_VERSION,
                           .num_components = 1,
                           .scalar_type = scalar_type_of(volume.type),
                           .endian = IGTL_IMAGE_ENDIAN_LITTLE,
                           .coord = IGTL_IMAGE_COORD_RAS};
  for (int axis = 0; axis < 3; ++axis) header.size[axis] = header.subvol_size[axis] = grid.size[axis];
  // The position is the volume's centre. It must be RAS, because 3D Slicer does not read `coord`.
  int at = 0;
  for (const Vec3 lps : {grid.step[0], grid.step[1], grid.step[2], grid.center()}) {
    for (const double ras : {-lps.x, -lps.y, lps.z}) header.matrix[at++] = static_cast<float>(ras);
  }
  igtl_image_convert_byte_order(&header);
  return std::make_shared<IgtlMessage>("IMAGE", name, bytes_of(header), volume);
}

std::shared_ptr<IgtlMessage> IgtlMessage::text(std::string_view name, std::string_view text) {
  constexpr std::uint16_t kAscii = 3, kUtf8 = 106;  // IANA's numbers.
  text = utf8_prefix(text, UINT16_MAX);
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  igtl_string_header header{is_ascii ? kAscii : kUtf8, static_cast<std::uint16_t>(text.size())};
  igtl_string_convert_byte_order(&header);
  return std::make_shared<IgtlMessage>("STRING", name, bytes_of(header).append(text));
}

std::shared_ptr<IgtlMessage> IgtlMessage::greeting() {
  // Firefox passes over the header's version to find this status line. After HTTP/1.0 it would read on regardless, and
  // without "close" it could take the rest for the answer to a second request.
  return std::make_shared<IgtlMessage>("HTTP/1.1 204", "\nConnection:close\n\n", "skip this");
}

std::string_view IgtlMessage::bytes_from(std::size_t offset) {
  const std::string_view voxels(static_cast<const char*>(voxels_.data.get()), voxels_.bytes());
  if (!std::exchange(has_crc_, true)) {
    const std::uint64_t crc = igtl_crc(voxels, igtl_crc(std::string_view(head_).substr(sizeof(igtl_header))));
    head_.replace(offsetof(igtl_header, crc), sizeof crc, bytes_of(htobe64(crc)));
  }
  return offset < head_.size() ? std::string_view(head_).substr(offset) : voxels.substr(offset - head_.size());
}

}  // namespace conestream
