#pragma once

#include <cstddef>
#include <vector>

namespace conestream {

/// A row-major picture that owns its pixels.
template <class T>
struct Image {
  int columns = 0, rows = 0;
  std::vector<T> pixels;

  Image() = default;
  Image(int column_count, int row_count, T value = {})
      : columns(column_count), rows(row_count), pixels(static_cast<std::size_t>(columns) * rows, value) {}

  bool empty() const { return pixels.empty(); }
  T& at(int column, int row) { return pixels[static_cast<std::size_t>(row) * columns + column]; }
  const T& at(int column, int row) const { return pixels[static_cast<std::size_t>(row) * columns + column]; }
  bool operator==(const Image&) const = default;
};

struct Rectangle {
  int column = 0, row = 0, width = 0, height = 0;

  bool operator==(const Rectangle&) const = default;
};

}  // namespace conestream
