#include "stages/filter/ramp.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace conestream {
namespace {

using std::numbers::pi;

/// `x` is the frequency over the cutoff.
double window_at(Window window, double x) {
  if (x > 1) return 0;
  switch (window) {
    case Window::ram_lak:
      return 1;
    case Window::shepp_logan:
      return x == 0 ? 1 : std::sin(pi * x / 2) / (pi * x / 2);
    case Window::cosine:
      return std::cos(pi * x / 2);
    case Window::hamming:
      return 0.54 + 0.46 * std::cos(pi * x);
    case Window::hann:
      break;
  }
  return 0.5 + 0.5 * std::cos(pi * x);
}

}  // namespace

int padded_length(int columns) {
  for (int unit = 4;; unit *= 2) {
    for (const int factor : {8, 9, 10, 12, 15}) {
      if (unit * factor >= 2 * columns) return unit * factor;
    }
  }
}

std::vector<float> ramp_response(int length, const Filter& filter, double refinement) {
  std::vector<double> cosines(length);
  for (int index = 0; index < length; ++index) cosines[index] = std::cos(2 * pi * index / length);
  std::vector<float> response(length);
  for (int frequency = 0; frequency <= length / 2; ++frequency) {
    // The transform of the sampled kernel: 1/4 at 0, and -1/(pi n)^2 at odd n. Sampling |f| would lose the DC term.
    double ramp = 0.25;
    for (int n = 1; n < length / 2; n += 2) ramp -= 2 * cosines[n * frequency % length] / (pi * pi * n * n);
    response[frequency] = response[(length - frequency) % length] = static_cast<float>(
        ramp * window_at(filter.window, std::min(refinement * 2 * frequency / length, 1.0) / filter.cutoff) / length);
  }
  return response;
}

}  // namespace conestream
