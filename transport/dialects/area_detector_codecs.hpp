#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace conestream {

/// Undoes one of the codecs of areaDetector's NDPluginCodec. It fills `plain` exactly, or throws an InputError.
/// ADZMQ sends as many bytes as the plain frame has, so `packed` may go on after the compressed data.
void unpack_area_detector(std::string_view codec, std::string_view packed, std::size_t pixel_bytes,
                          std::span<char> plain);

}  // namespace conestream
