#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace conestream {

struct Curve {
  std::string name;  ///< For the legend, which a lone curve does without.
  std::vector<double> y;
};

struct Plot {
  std::string x_label, y_label;
  std::vector<double> x;  ///< Empty means 0, 1, 2 and so on.
  std::vector<Curve> curves;
};

std::string to_svg(Plot plot);

/// Text that stays text in HTML and SVG.
std::string escaped(std::string_view text);

}  // namespace conestream
