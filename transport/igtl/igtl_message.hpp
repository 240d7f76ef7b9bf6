#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/volume.hpp"

namespace conestream {

/// OpenIGTLink's checksum, continued from that of the bytes before. The library's own takes a byte at a time.
std::uint64_t igtl_crc(std::string_view bytes, std::uint64_t before = 0);

/// A message as it travels, in header version 1, which every client reads. For one thread at a time.
class IgtlMessage {
 public:
  /// Shares the voxels of a volume in host memory whose grid is in LPS.
  static std::shared_ptr<IgtlMessage> image(std::string_view name, const Volume& volume);
  static std::shared_ptr<IgtlMessage> text(std::string_view name, std::string_view text);

  /// Opens every connection. Clients skip it as a type that they do not know. A browser may connect long before it
  /// asks, and Firefox would hand a page the raw stream. It reads this as a whole and empty HTTP response instead.
  static std::shared_ptr<IgtlMessage> greeting();

  IgtlMessage(std::string_view type, std::string_view name, std::string_view content, Volume voxels = {});

  std::size_t size() const { return head_.size() + voxels_.bytes(); }

  /// Some of the bytes from `offset` on. The first call reads every voxel, for the checksum.
  std::string_view bytes_from(std::size_t offset);

 private:
  std::string head_;
  Volume voxels_;
  bool has_crc_ = false;
};

}  // namespace conestream
