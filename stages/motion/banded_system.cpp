#include "stages/motion/banded_system.hpp"

#include <algorithm>
#include <cmath>

namespace conestream {

std::vector<double> BandedSystem::solve() {
  constexpr double kLeastPivot = 1e-9;  // Of the diagonal's entry.
  const int count = static_cast<int>(right_side.size());
  std::vector<double> unknowns = right_side, inverse_pivots(count);
  for (int row = 0; row < count; ++row) {
    const int first = std::max(row - reach_, 0);
    for (int column = first; column <= row; ++column) {
      double rest = at(row, column);
      for (int before = first; before < column; ++before) rest -= at(row, before) * at(column, before);
      if (column < row) {
        at(row, column) = rest * inverse_pivots[column];
        unknowns[row] -= at(row, column) * unknowns[column];
      } else if (rest > kLeastPivot * at(row, row)) {
        inverse_pivots[row] = 1 / std::sqrt(rest);
      }
    }
    unknowns[row] *= inverse_pivots[row];
  }
  for (int row = count - 1; row >= 0; --row) {
    unknowns[row] *= inverse_pivots[row];
    for (int column = std::max(row - reach_, 0); column < row; ++column) {
      unknowns[column] -= at(row, column) * unknowns[row];
    }
  }
  return unknowns;
}

}  // namespace conestream
