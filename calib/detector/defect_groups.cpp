#include "calib/detector/defect_groups.hpp"

#include <algorithm>
#include <utility>

namespace conestream {
namespace {

constexpr int kShortestLine = 32, kLongestGap = 3;

/// Calls `found` with the start and length of each long run of bad pixels along one column or row.
template <class IsBad, class Found>
void find_runs(int length, IsBad is_bad, Found found) {
  for (int start = 0; start < length; ++start) {
    if (!is_bad(start)) continue;
    int last = start;
    for (int next = start + 1; next < length && next <= last + kLongestGap + 1; ++next) {
      if (is_bad(next)) last = next;
    }
    if (last - start + 1 >= kShortestLine) found(start, last - start + 1);
    start = last;
  }
}

std::vector<Rectangle> find_lines(const Image<Flaw>& flaws) {
  std::vector<Rectangle> lines;
  for (int column = 0; column < flaws.columns; ++column) {
    find_runs(
        flaws.rows, [&](int row) { return flaws.at(column, row) != Flaw::none; },
        [&](int row, int length) { lines.push_back({column, row, 1, length}); });
  }
  for (int row = 0; row < flaws.rows; ++row) {
    find_runs(
        flaws.columns, [&](int column) { return flaws.at(column, row) != Flaw::none; },
        [&](int column, int length) { lines.push_back({column, row, length, 1}); });
  }
  return lines;
}

/// Clears the bad pixels that touch this one, directly or through others, and returns their number.
int erase_cluster(Image<Flaw>& flaws, int first_column, int first_row) {
  std::vector<std::pair<int, int>> open{{first_column, first_row}};
  int size = 0;
  while (!open.empty()) {
    const auto [column, row] = open.back();
    open.pop_back();
    if (std::exchange(flaws.at(column, row), Flaw::none) == Flaw::none) continue;
    ++size;
    for (int j = std::max(row - 1, 0); j <= std::min(row + 1, flaws.rows - 1); ++j) {
      for (int i = std::max(column - 1, 0); i <= std::min(column + 1, flaws.columns - 1); ++i) open.emplace_back(i, j);
    }
  }
  return size;
}

}  // namespace

DefectGroups group_defects(Image<Flaw>& flaws) {
  DefectGroups groups{find_lines(flaws)};
  Image<Flaw> rest = flaws;
  for (const Rectangle& line : groups.lines) {
    for (int step = 0; step < line.width * line.height; ++step) {
      const int column = line.column + step % line.width, row = line.row + step / line.width;
      if (flaws.at(column, row) == Flaw::none) flaws.at(column, row) = Flaw::in_line;
      rest.at(column, row) = Flaw::none;
    }
  }
  for (int row = 0; row < rest.rows; ++row) {
    for (int column = 0; column < rest.columns; ++column) {
      if (rest.at(column, row) == Flaw::none) continue;
      const int size = erase_cluster(rest, column, row);
      if (size > 1) groups.cluster_sizes.push_back(size);
      if (size == 1) ++groups.singles;
    }
  }
  return groups;
}

}  // namespace conestream
