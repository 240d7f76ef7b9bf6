#include "stages/flat_field/series.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/error.hpp"
#include "core/support/statistics.hpp"
#include "stages/flat_field/local_range.hpp"

namespace conestream {
namespace {

constexpr float kOutlyingReading = 6;  // In deviations of a usual pixel.
constexpr double kNoisyRatio = 2.5;    // To the deviation of a usual pixel.
constexpr std::size_t kFirstLook = 7;  // The frames whose median the others are judged against.
constexpr std::size_t kFramesAtOnce = 16;
constexpr int kNoiseTile = 32;

template <class T>
float finite_or_zero(T raw) {
  const auto value = static_cast<float>(raw);
  return std::isfinite(value) ? value : 0;
}

template <class T>
double finite_mean(std::span<const T> values) {
  const auto finite = [](T value) -> double { return finite_or_zero(value); };
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(), finite) /
         static_cast<double>(values.size());
}

/// Calls `work` with the first and the end of each run of pixels that fits a core's cache, on all cores.
template <class Work>
void for_pixel_runs(std::size_t count, const Work& work) {
  constexpr std::size_t kRun = 4096;
  tbb::parallel_for(std::size_t{0}, count, kRun,
                    [&](std::size_t first) { work(first, std::min(first + kRun, count)); });
}

/// The sums that describe one pixel's values, in deviations of a usual pixel from the pixel's own median.
class History {
 public:
  void add(float deviate) {
    constexpr float kFarthest = 1e6F;  // Its fourth power fits a float.
    const float x = std::clamp(deviate, -kFarthest, kFarthest);
    sum_ += x, squares_ += x * x, cubes_ += x * x * x, fourths_ += x * x * x * x;
    if (std::abs(x) > kOutlyingReading) {
      ++outliers_;
    } else {
      inlier_sum_ += x, inlier_squares_ += x * x;
    }
  }

  int outliers() const { return outliers_; }
  float inlier_mean(int count) const { return inlier_sum_ / static_cast<float>(std::max(count - outliers_, 1)); }

  /// A cosmic ray or a direct hit strikes a pixel once. A bad pixel strays again and again.
  Flaw flaw(int count, double largest_variance) const {
    const double variance = (inlier_squares_ - inlier_sum_ * inlier_mean(count)) / std::max(count - outliers_ - 1, 1);
    if (outliers_ < std::max(2, count / 20) && variance <= largest_variance) return Flaw::none;
    return has_two_levels(count) ? Flaw::blinking : Flaw::noisy;
  }

 private:
  /// Kurtosis less squared skewness is 1 for any two levels, and 3 for normal noise.
  bool has_two_levels(double count) const {
    const double mean = sum_ / count, square = squares_ / count, cube = cubes_ / count;
    const double m2 = square - mean * mean, m3 = cube - 3 * mean * square + 2 * std::pow(mean, 3);
    const double m4 = fourths_ / count - 4 * mean * cube + 6 * mean * mean * square - 3 * std::pow(mean, 4);
    return m4 / (m2 * m2) - m3 * m3 / (m2 * m2 * m2) < 1.3;
  }

  float sum_ = 0, squares_ = 0, cubes_ = 0, fourths_ = 0, inlier_sum_ = 0, inlier_squares_ = 0;
  int outliers_ = 0;
};

/// The variance ratio that chance exceeds once in fifty million (Wilson and Hilferty), or that is harmless.
double largest_variance(int count) {
  const double term = 2.0 / (9 * std::max(count - 1, 1));
  return std::max(std::pow(1 - term + 5.5 * std::sqrt(term), 3), kNoisyRatio * kNoisyRatio);
}

constexpr int kPatchesAcross = 8, kPatches = kPatchesAcross * kPatchesAcross;

std::array<double, kPatches> patch_signals(const Image<float>& flat, const Image<float>& dark) {
  std::array<double, kPatches> sums{};
  for (int row = 0; row < flat.rows; ++row) {
    double* patches = &sums[row * kPatchesAcross / flat.rows * kPatchesAcross];
    for (int column = 0; column < flat.columns; ++column)
      patches[column * kPatchesAcross / flat.columns] += flat.at(column, row) - dark.at(column, row);
  }
  return sums;
}

/// Noise averages out over a large patch. The shadow of an object that turns does not.
void check_nothing_moves(const std::vector<Image<float>>& flats, const Image<float>& dark, double mean_signal) {
  constexpr double kLargestChange = 0.05, kMostChanging = 0.15, kFaintest = 0.01;
  std::array<std::vector<double>, kPatches> histories;
  histories.fill(std::vector<double>(flats.size()));
  tbb::parallel_for(std::size_t{0}, flats.size(), [&](std::size_t index) {
    for (int patch = 0; const double signal : patch_signals(flats[index], dark)) histories[patch++][index] = signal;
  });
  const double faintest = kFaintest * mean_signal * static_cast<double>(dark.pixels.size()) / kPatches;
  const auto changing = std::ranges::count_if(histories, [&](const std::vector<double>& signals) {
    return robust_deviation(signals) > kLargestChange * std::max(median(signals), faintest);
  });
  if (static_cast<double>(changing) > kMostChanging * kPatches) {
    throw InputError("a shadow moves across {}% of the flats: are they a scan, or was something in the beam?",
                     100 * changing / kPatches);
  }
}

class Averager {
 public:
  Averager(const Series& series, std::vector<double> levels, LevelRange accepted, const SeriesAverage* darks)
      : series_(series), darks_(darks), dark_level_(darks ? darks->level() : 0) {
    result_.levels = std::move(levels);
    result_.accepted = accepted;
    for (int index = 0; index < series_.count; ++index) {
      (accepted.has(result_.levels[index]) ? kept_ : result_.rejected).push_back(index);
    }
    level_ = result_.level();
  }

  SeriesAverage run() {
    take_first_look();
    const Image<float>& medians = result_.mean;
    result_.least = {medians.columns, medians.rows, std::numeric_limits<float>::max()};
    result_.most = {medians.columns, medians.rows, std::numeric_limits<float>::lowest()};
    histories_.resize(medians.pixels.size());
    sums_.resize(medians.pixels.size());
    for (std::size_t first = 0; first < kept_.size(); first += kFramesAtOnce) {
      add(std::span(kept_).subspan(first, std::min(kFramesAtOnce, kept_.size() - first)));
    }
    conclude();
    return std::move(result_);
  }

 private:
  /// A function of a pixel's index and its value in this frame, which gives the value at the series' mean level.
  auto without_drift(int index) const {
    const double level = result_.levels[index];
    const auto shift = static_cast<float>(level_ - level);
    const auto scale = static_cast<float>(darks_ ? shift / (level - dark_level_) : 0);
    const float* dark = darks_ ? darks_->mean.pixels.data() : nullptr;
    return [=](std::size_t pixel, float value) { return value + (dark ? scale * (value - dark[pixel]) : shift); };
  }

  std::vector<Frame> read(std::span<const int> indices) const {
    std::vector<Frame> frames(indices.size());
    tbb::parallel_for(std::size_t{0}, frames.size(), [&](std::size_t at) { frames[at] = series_.frame(indices[at]); });
    return frames;
  }

  /// Finds each pixel's median, and the noise of the pixels around it.
  void take_first_look() {
    const std::vector<int> indices = thinned(kept_, kFirstLook);
    const std::vector<Frame> frames = read(indices);
    const bool whole_counts = frames.back().type != PixelType::float32 && frames.back().type != PixelType::float64;
    std::vector<Image<float>> images(frames.size());
    tbb::parallel_for(std::size_t{0}, frames.size(), [&](std::size_t at) {
      const auto steadied = without_drift(indices[at]);
      images[at] = to_image(frames[at]);
      for (std::size_t pixel = 0; float& value : images[at].pixels) value = steadied(pixel++, finite_or_zero(value));
    });
    if (darks_) check_nothing_moves(images, darks_->mean, level_ - dark_level_);
    result_.mean = images.front();
    tbb::parallel_for(std::size_t{0}, result_.mean.pixels.size(), [&](std::size_t pixel) {
      std::array<float, kFirstLook> values{};
      for (std::size_t index = 0; index < images.size(); ++index) values[index] = images[index].pixels[pixel];
      std::nth_element(values.begin(), values.begin() + images.size() / 2, values.begin() + images.size());
      result_.mean.pixels[pixel] = values[images.size() / 2];
    });
    measure_noise(images.front(), images.back(), whole_counts ? 0.5F : 1e-5F * std::abs(level_) + 1e-20F);
  }

  void measure_noise(const Image<float>& first, const Image<float>& last, float least) {
    constexpr float kShare = 0.8F, kDeviationsAtShare = 1.812F;  // Of the difference of two normal values.
    noise_ = first;
    for (std::size_t pixel = 0; pixel < first.pixels.size(); ++pixel) {
      noise_.pixels[pixel] = std::abs(first.pixels[pixel] - last.pixels[pixel]) / kDeviationsAtShare;
    }
    result_.noise = quantile(noise_.pixels, kShare);
    const LocalRange range(noise_, kNoiseTile, kShare);
    for (int row = 0; row < noise_.rows; ++row) {
      for (int column = 0; column < noise_.columns; ++column)
        noise_.at(column, row) = std::max(range.high(column, row), least);
    }
  }

  void add(std::span<const int> indices) {
    const std::vector<Frame> frames = read(indices);
    for_pixel_runs(histories_.size(), [&](std::size_t first, std::size_t end) {
      for (std::size_t at = 0; at < frames.size(); ++at) {
        frames[at].visit([&, steadied = without_drift(indices[at])](auto raw) {
          for (std::size_t pixel = first; pixel < end; ++pixel) {
            sums_[pixel] += static_cast<double>(raw[pixel]);
            const float value = finite_or_zero(raw[pixel]);
            result_.least.pixels[pixel] = std::min(result_.least.pixels[pixel], value);
            result_.most.pixels[pixel] = std::max(result_.most.pixels[pixel], value);
            histories_[pixel].add((steadied(pixel, value) - result_.mean.pixels[pixel]) / noise_.pixels[pixel]);
          }
        });
      }
    });
  }

  void conclude() {
    const int count = result_.frames_used();
    const double limit = largest_variance(count);
    result_.unsteady = {noise_.columns, noise_.rows};
    result_.plain_mean = {noise_.columns, noise_.rows};
    for (std::size_t pixel = 0; pixel < histories_.size(); ++pixel) {
      const History& history = histories_[pixel];
      const auto plain = static_cast<float>(sums_[pixel] / count);
      const Flaw flaw = history.flaw(count, limit);
      // An unsteady pixel strays in a scan as it does here, so all its values count.
      const int hits = flaw == Flaw::none ? history.outliers() : 0;
      float& mean = result_.mean.pixels[pixel];
      mean = hits == 0 ? plain : mean + noise_.pixels[pixel] * history.inlier_mean(count);
      result_.plain_mean.pixels[pixel] = plain;
      result_.unsteady.pixels[pixel] = flaw;
      result_.stray_hits += hits;
    }
  }

  const Series& series_;
  const SeriesAverage* darks_;
  double dark_level_, level_ = 0;
  std::vector<int> kept_;
  Image<float> noise_;
  std::vector<History> histories_;
  std::vector<double> sums_;
  SeriesAverage result_;
};

}  // namespace

double level_of(const Frame& frame) {
  return frame.visit([](auto raw) { return finite_mean(raw); });
}

std::vector<double> frame_levels(const Series& series, int columns, int rows) {
  std::vector<double> levels(series.count);
  tbb::parallel_for(0, series.count, [&](int index) {
    const Frame frame = series.frame(index);
    if (frame.columns != columns || frame.rows != rows) {
      throw InputError("frame {} of the {} has {} columns and {} rows, but the first dark has {} and {}", index,
                       series.name, frame.columns, frame.rows, columns, rows);
    }
    levels[index] = level_of(frame);
  });
  return levels;
}

SeriesAverage SeriesAverage::of(Image<float> picture) {
  const double level = finite_mean(std::span<const float>(picture.pixels));
  SeriesAverage average{.mean = picture, .unsteady = {picture.columns, picture.rows}, .levels = {level}};
  average.accepted = {level, level};
  average.plain_mean = std::move(picture);
  return average;
}

double SeriesAverage::level() const {
  double sum = 0;
  for (const double level : levels) sum += accepted.has(level) ? level : 0;
  return sum / frames_used();
}

SeriesAverage average_series(const Series& series, std::vector<double> levels, LevelRange accepted,
                             const SeriesAverage* darks) {
  return Averager(series, std::move(levels), accepted, darks).run();
}

}  // namespace conestream
