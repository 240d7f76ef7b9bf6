#pragma once

#include <optional>
#include <vector>

namespace conestream {

struct Corrections {
  bool truncation = true;
  bool rings = false;
  std::vector<double> beam_hardening;          ///< The coefficients of p, p^2 and so on. Empty means none.
  std::optional<double> beam_hardening_range;  ///< The line integral up to which that curve was fitted.

  bool operator==(const Corrections&) const = default;
};

}  // namespace conestream
