#include "stages/filter/ramp.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace conestream {
namespace {

using std::numbers::pi;

double sinc(double x) { return x == 0 ? 1 : std::sin(pi * x) / (pi * x); }

/// `x` is the frequency over the cutoff.
double window_at(Window window, double x) {
  if (x > 1) return 0;
  switch (window) {
    case Window::ram_lak:
      return 1;
    case Window::shepp_logan:
      return sinc(x / 2);
    case Window::cosine:
      return std::cos(pi * x / 2);
    case Window::hamming:
      return 0.54 + 0.46 * std::cos(pi * x);
    case Window::hann:
      break;
  }
  return 0.5 + 0.5 * std::cos(pi * x);
}

/// The gain with which linear interpolation between samples comes closest to the true curve, in least squares. It keeps
/// backprojection from adding a blur of its own to the voxel's. `frequency` is in cycles a sample.
double interpolation_gain(double frequency) {
  return 3 * std::pow(sinc(frequency), 2) / (2 + std::cos(2 * pi * frequency));
}

}  // namespace

int padded_length(int columns) {
  for (int unit = 4;; unit *= 2) {
    for (const int factor : {8, 9, 10, 12, 15}) {
      if (unit * factor >= 2 * columns) return unit * factor;
    }
  }
}

double smoothing_at(double frequency, const Filter& filter, double voxel_width) {
  return window_at(filter.window, std::min(2 * frequency, 1.0) / filter.cutoff) * sinc(frequency * voxel_width);
}

std::vector<float> ramp_response(int length, const Filter& filter, const Sampling& sampling) {
  std::vector<double> cosines(length);
  for (int index = 0; index < length; ++index) cosines[index] = std::cos(2 * pi * index / length);
  std::vector<float> response(length);
  for (int frequency = 0; frequency <= length / 2; ++frequency) {
    // The transform of the sampled kernel: 1/4 at 0, and -1/(pi n)^2 at odd n. Sampling |f| would lose the DC term.
    double ramp = 0.25;
    for (int n = 1; n < length / 2; n += 2) ramp -= 2 * cosines[n * frequency % length] / (pi * pi * n * n);
    const double cycles = static_cast<double>(frequency) / length;
    ramp *= smoothing_at(cycles / sampling.column_pitch, filter, sampling.voxel_width);
    if (sampling.voxel_width > 0) ramp *= interpolation_gain(cycles);
    response[frequency] = response[(length - frequency) % length] = static_cast<float>(ramp / length);
  }
  return response;
}

}  // namespace conestream
