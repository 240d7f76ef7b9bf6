#pragma once

#include <istream>

#include "io/images/samples.hpp"

namespace conestream {

/// Decodes a grey PNG of 8 or 16 bits that is not interlaced, as detectors save them, in under half of libpng's time.
/// `file` stands at the first IDAT chunk. Returns false if it is cut off or damaged.
[[nodiscard]] bool read_grey_png_rows(std::istream& file, std::size_t rows, const Samples& samples);

}  // namespace conestream
