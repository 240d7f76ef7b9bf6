#pragma once

#include <vector>

#include "core/setup.hpp"

namespace conestream {

/// The least length, of at least twice `columns`, that FFT libraries are quick at.
int padded_length(int columns);

/// The windowed ramp at each frequency of a complex FFT, for unit pixel pitch, over the length: neither cuFFT nor
/// KissFFT normalises. It is real and even, so it filters two rows at once, as real and imaginary parts.
/// On a refined detector the window ends at the real one's Nyquist frequency, and keeps its last value beyond.
std::vector<float> ramp_response(int length, const Filter& filter, double refinement = 1);

}  // namespace conestream
