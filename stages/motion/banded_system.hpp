#pragma once

#include <cstddef>
#include <vector>

namespace conestream {

/// Linear equations whose matrix is symmetric, positive definite, and 0 far from its diagonal.
class BandedSystem {
 public:
  BandedSystem(int unknowns, int reach)
      : right_side(unknowns), reach_(reach), band_(static_cast<std::size_t>(unknowns) * (reach + 1)) {}

  std::vector<double> right_side;

  /// `column` is from `row - reach` to `row`.
  double& at(int row, int column) { return band_[static_cast<std::size_t>(row) * (reach_ + 1) + (row - column)]; }

  /// By Cholesky's method, which overwrites the matrix. An unknown that the equations leave open comes out as 0.
  std::vector<double> solve();

 private:
  int reach_;
  std::vector<double> band_;
};

}  // namespace conestream
