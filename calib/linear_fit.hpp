#pragma once

#include <span>
#include <vector>

namespace conestream {

/// Linear least squares in a few unknowns, from any number of equations in constant memory.
class LinearFit {
 public:
  explicit LinearFit(int unknowns);

  /// Asks that the sum of `terms` times the unknowns be `target`.
  void add(std::span<const double> terms, double target, double weight = 1);

  /// An unknown that no equation involves comes out as 0.
  std::vector<double> solve() const;

 private:
  std::vector<double> normal_matrix_, right_side_;
};

}  // namespace conestream
