#include "io/volumes/slice_picture.hpp"

#include <algorithm>
#include <cmath>

#include "core/support/ascending_order.hpp"
#include "io/files/file.hpp"
#include "io/images/image_file.hpp"

namespace conestream {
namespace {

constexpr int kLeastPixels = 512, kMostPixels = 1024, kGap = 8;

/// A middle slice in square pixels, each the mean of the voxels that it covers.
Image<float> middle_slice(const Volume& volume, int across, int down, double pixel_mm) {
  const AscendingOrder order(volume.grid);
  const Grid& grid = order.grid();
  const auto pixels = [&](int axis) {
    return std::max(1, static_cast<int>(std::lround(grid.size[axis] * grid.voxel_mm()[axis] / pixel_mm)));
  };
  const auto covered = [&](int axis, int pixel, int count) {
    const int first = pixel * grid.size[axis] / count;
    return std::pair{first, std::max(first + 1, (pixel + 1) * grid.size[axis] / count)};
  };
  Image<float> slice(pixels(across), pixels(down));
  visit_pixel_type(volume.type, [&]<class T>(T) {
    std::array at{grid.size[0] / 2, grid.size[1] / 2, grid.size[2] / 2};
    for (int row = 0; row < slice.rows; ++row) {
      const auto [top, bottom] = covered(down, down == 2 ? slice.rows - 1 - row : row, slice.rows);
      for (int column = 0; column < slice.columns; ++column) {
        const auto [left, right] = covered(across, column, slice.columns);
        double sum = 0;
        for (at[down] = top; at[down] < bottom; ++at[down]) {
          for (at[across] = left; at[across] < right; ++at[across]) {
            sum += volume.voxels<T>()[order.offset(at[0], at[1], at[2])];
          }
        }
        slice.at(column, row) = static_cast<float>(sum / ((bottom - top) * (right - left)));
      }
    }
  });
  return slice;
}

/// Percentiles keep metal and undershoot from flattening the rest. A small object in nothing gets the whole range.
GreyWindow window_of(std::span<const Image<float>> slices) {
  std::vector<float> values;
  for (const Image<float>& slice : slices) {
    std::ranges::copy_if(slice.pixels, std::back_inserter(values), [](float value) { return std::isfinite(value); });
  }
  if (values.empty()) return {0, 1};
  const auto quantile = [&](double fraction) {
    const auto at = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, at);
    return *at;
  };
  const float black = quantile(0.01), white = quantile(0.998);
  return white > black ? GreyWindow{black, white} : GreyWindow{quantile(0), quantile(1)};
}

std::array<Image<float>, 3> middle_slices(const Volume& volume) {
  const Grid& grid = volume.grid;
  double longest_mm = 0;
  for (int axis = 0; axis < 3; ++axis) longest_mm = std::max(longest_mm, grid.size[axis] * grid.voxel_mm()[axis]);
  const int side = std::ranges::max(grid.size);
  const double pixel_mm = longest_mm / std::min(side * ((kLeastPixels + side - 1) / side), kMostPixels);
  return {middle_slice(volume, 0, 1, pixel_mm), middle_slice(volume, 0, 2, pixel_mm),
          middle_slice(volume, 1, 2, pixel_mm)};
}

}  // namespace

GreyWindow grey_window(const Volume& volume) { return window_of(middle_slices(volume)); }

Image<std::uint8_t> slice_picture(const Volume& volume, std::optional<GreyWindow> window) {
  const std::array slices = middle_slices(volume);
  const auto [black, white] = window ? *window : window_of(slices);

  Image<std::uint8_t> picture(slices[0].columns + slices[1].columns + slices[2].columns + 2 * kGap,
                              std::max(slices[0].rows, slices[1].rows));
  int left = 0;
  for (const Image<float>& slice : slices) {
    const int top = (picture.rows - slice.rows) / 2;
    for (int row = 0; row < slice.rows; ++row) {
      for (int column = 0; column < slice.columns; ++column) {
        const float grey = (slice.at(column, row) - black) / (white - black);
        picture.at(left + column, top + row) = grey > 0 ? std::lround(255 * std::min(grey, 1.0F)) : 0;
      }
    }
    left += slice.columns + kGap;
  }
  return picture;
}

std::filesystem::path write_slice_picture(const std::filesystem::path& volume_path, const Volume& volume,
                                          std::optional<GreyWindow> window) {
  const std::string name = volume_path.string();
  std::filesystem::path path = name.substr(0, name.size() - extension_of(volume_path).size()) + ".png";
  write_image(path, to_frame(slice_picture(volume, window)));
  return path;
}

}  // namespace conestream
