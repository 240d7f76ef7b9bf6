#include <tbb/parallel_for.h>

#include <algorithm>
#include <complex>
#include <unsupported/Eigen/FFT>

#include "calib/qa/measurements.hpp"
#include "calib/qa/profile.hpp"
#include "calib/qa/shading.hpp"
#include "core/support/statistics.hpp"

namespace conestream::qa {
namespace {

constexpr int kFewestPixels = 6, kMostPixels = 96;
constexpr std::size_t kMostNoiseSlices = 24;

/// A rectangle of one slice's own voxels.
struct Patch {
  int columns = 0, rows = 0;
  Index first{};
};

/// Three by three patches that fill a disc, in each of the layer's slices.
std::vector<Patch> patches_in(const Sampler& volume, const Layer& layer, double radius_mm) {
  const Grid& grid = volume.grid();
  const auto [across, down, along] = volume.axes();
  const auto pixels_along = [&](int axis) {
    return std::min(static_cast<int>(0.47 * radius_mm / norm(grid.step[axis])), kMostPixels);
  };
  const int columns = pixels_along(across), rows = pixels_along(down);
  if (std::min(columns, rows) < kFewestPixels) return {};
  std::vector<int> steps;
  const int reach = std::max(static_cast<int>(layer.half_mm / volume.slice_mm() - 0.5), 0);
  for (int step = -reach; step <= reach; ++step) steps.push_back(step);
  std::vector<Patch> patches;
  for (const int step : thinned(steps, kMostNoiseSlices)) {
    const Vec3 center = grid.index_of(layer.place.to_world({0, 0, step * volume.slice_mm()}));
    for (int patch = 0; patch < 9; ++patch) {
      const int column = patch % 3, row = patch / 3;
      Index first{};
      first[across] = static_cast<int>(std::lround(center[across] + (column - 1.5) * columns + 0.5));
      first[down] = static_cast<int>(std::lround(center[down] + (row - 1.5) * rows + 0.5));
      first[along] = static_cast<int>(std::floor(center[along] + 0.501));
      patches.push_back({columns, rows, first});
    }
  }
  return patches;
}

/// The squares of the Fourier transform of a patch without its shading. Empty if the volume lacks one of its voxels.
Image<double> power_of(const Sampler& volume, const Patch& patch) {
  const auto [columns, rows, first] = patch;
  std::vector<ShadedValue> values;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      Index index = first;
      index[volume.axes()[0]] += column;
      index[volume.axes()[1]] += row;
      values.push_back({2.0 * column / columns - 1, 2.0 * row / rows - 1, volume.value(index)});
      if (std::isnan(values.back().value)) return {};
    }
  }
  remove_shading(values);

  using Complex = std::complex<double>;
  Image<double> noise(columns, rows), power(columns, rows);
  std::ranges::transform(values, noise.pixels.begin(), &ShadedValue::value);
  Eigen::FFT<double> fft;
  Image<Complex> by_rows(columns, rows);
  for (int row = 0; row < rows; ++row) fft.fwd(&by_rows.at(0, row), &noise.at(0, row), columns);
  std::vector<Complex> line(rows), transformed(rows);
  // Real values have the same power at opposite frequencies, so half of the columns give it all.
  for (int column = 0; column <= columns / 2; ++column) {
    for (int row = 0; row < rows; ++row) line[row] = by_rows.at(column, row);
    fft.fwd(transformed.data(), line.data(), rows);
    for (int row = 0; row < rows; ++row) {
      power.at(column, row) = power.at((columns - column) % columns, (rows - row) % rows) = std::norm(transformed[row]);
    }
  }
  return power;
}

}  // namespace

void measure_noise(const Sampler& volume, const Layer& layer, double radius_mm, Analysis& analysis) {
  const std::vector<Patch> patches = patches_in(volume, layer, radius_mm);
  std::vector<Image<double>> powers(patches.size());
  tbb::parallel_for(std::size_t{0}, patches.size(),
                    [&](std::size_t at) { powers[at] = power_of(volume, patches[at]); });
  std::erase_if(powers, [](const Image<double>& power) { return power.empty(); });
  if (powers.empty()) {
    analysis.omissions.push_back({"noise", "the uniform part is too few voxels wide"});
    return;
  }

  const int columns = powers.front().columns, rows = powers.front().rows;
  const Vec3 voxel_mm = volume.grid().voxel_mm();
  const double width_mm = columns * voxel_mm[volume.axes()[0]], height_mm = rows * voxel_mm[volume.axes()[1]];
  const double pixels = 1.0 * columns * rows, nyquist = 0.5 / volume.pixel_mm();
  const double bin = 1 / std::min(width_mm, height_mm);
  std::vector<ProfilePoint> points;
  double variance = 0;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      double power = 0;
      for (const Image<double>& each : powers) power += each.at(column, row) / static_cast<double>(powers.size());
      variance += power / (pixels * (pixels - kShadingTerms));
      const double per_mm =
          std::hypot(std::min(column, columns - column) / width_mm, std::min(row, rows - row) / height_mm);
      // The lowest frequencies went with the shading.
      if (per_mm < 1.2 * bin || per_mm > nyquist) continue;
      points.push_back({per_mm, power * width_mm * height_mm / (pixels * pixels)});
    }
  }
  constexpr double kRoundingHounsfield = 1e-3;
  analysis.set("noise_hu", std::sqrt(variance));
  if (std::sqrt(variance) < kRoundingHounsfield) return;

  const Profile spectrum = Profile::binned(points, bin);
  double sum = 0, moment = 0;
  for (std::size_t index = 0; index < spectrum.x.size(); ++index) {
    sum += spectrum.y[index];
    moment += spectrum.y[index] * spectrum.x[index];
  }
  analysis.set("nps_mean_per_mm", moment / sum);
  analysis.set("nps_peak_per_mm", spectrum.x[std::ranges::max_element(spectrum.y) - spectrum.y.begin()]);
  analysis.graphs.push_back(
      {"nps", "Noise power spectrum", {"cycles a mm", "HU² mm²", spectrum.x, {{"", spectrum.y}}}});
}

}  // namespace conestream::qa
