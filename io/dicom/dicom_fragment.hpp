#pragma once

#include <string_view>

namespace conestream {

/// What a DICOM file says of its grey frames.
struct FrameShape {
  int columns = 0, rows = 0, bits = 0;
};

/// Whether the RLE, JPEG, JPEG-LS or JPEG 2000 header at the start of a fragment of compressed pixels, if it has one,
/// is sound and of this shape. GDCM trusts these headers, and aborts or overruns its buffers on one that is not.
bool is_sound_fragment(std::string_view fragment, bool is_rle, FrameShape shape);

}  // namespace conestream
