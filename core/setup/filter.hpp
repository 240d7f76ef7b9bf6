#pragma once

namespace conestream {

enum class Window { ram_lak, shepp_logan, cosine, hamming, hann };

struct Filter {
  Window window = Window::hann;
  double cutoff = 1;  ///< Of Nyquist.

  bool operator==(const Filter&) const = default;
};

}  // namespace conestream
