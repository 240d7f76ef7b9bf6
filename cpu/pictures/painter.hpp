#pragma once

#include "core/image.hpp"

namespace conestream::cpu {

/// Fills `image` from one of the pictures in stages/pictures/, each of which gives the pixel at a column and a row.
template <class Picture, class Pixel>
void paint(const Picture& picture, Image<Pixel>& image);

}  // namespace conestream::cpu
