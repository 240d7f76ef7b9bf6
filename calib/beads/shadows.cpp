#include "calib/beads/shadows.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "calib/linear_fit.hpp"
#include "calib/scan.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

Image<float> shrunk(const Image<float>& image, int factor) {
  Image<float> sums(image.columns / factor, image.rows / factor);
  for (int row = 0; row < sums.rows * factor; ++row) {
    for (int column = 0; column < sums.columns; ++column) {
      const float* first = &image.at(column * factor, row);
      sums.at(column, row / factor) += std::accumulate(first, first + factor, 0.0F);
    }
  }
  return sums;
}

/// How far each pixel stands above the two at `reach` on either side, in the direction where that is least.
Image<float> roundness(const Image<float>& image, int reach) {
  const int slant = static_cast<int>(std::lround(reach / std::sqrt(2))), width = image.columns;
  Image<float> result(image.columns, image.rows);
  for (int row = reach; row < image.rows - reach; ++row) {
    for (int column = reach; column < image.columns - reach; ++column) {
      const float* at = &image.at(column, row);
      const auto sides = [&](int offset) { return at[offset] + at[-offset]; };
      const float straight = std::max(sides(reach), sides(reach * width));
      result.at(column, row) = 2 * *at - std::max({straight, sides(slant * (width + 1)), sides(slant * (width - 1))});
    }
  }
  return result;
}

struct Peak {
  Spot spot;
  float height;
};

/// The positive local maxima, highest first.
std::vector<Peak> peaks_of(const Image<float>& image) {
  const auto vertex = [](double before, double at, double after) {
    return (after - before) / (2 * (2 * at - before - after));
  };
  const int width = image.columns;
  std::vector<Peak> peaks;
  for (int row = 1; row < image.rows - 1; ++row) {
    for (int column = 1; column < width - 1; ++column) {
      const float* at = &image.at(column, row);
      const auto tops = [&](int offset) { return *at > at[-offset] && *at >= at[offset]; };
      if (*at > 0 && tops(1) && tops(width) && tops(width + 1) && tops(width - 1)) {
        peaks.push_back({{column + vertex(at[-1], *at, at[1]), row + vertex(at[-width], *at, at[width])}, *at});
      }
    }
  }
  std::ranges::sort(peaks, std::greater(), &Peak::height);
  return peaks;
}

/// The chord through a unit ball at a distance from its centre, blurred as a panel does, and its slope.
struct BallProfile {
  double value = 0, slope = 0;

  BallProfile(double distance, double blur) {
    if (distance >= 1 + blur) return;
    for (const double side : {-1, 1}) {
      const double x = std::clamp(distance + side * blur, -1.0, 1.0), chord = std::sqrt(1 - x * x);
      value += side * (x * chord + std::asin(x)) / (4 * blur);
      slope += side * chord / (2 * blur);
    }
  }
};

/// The pixels of a shadow and of a rim around it, without those of other shadows.
std::vector<Spot> window_of(const std::vector<Shadow>& shadows, std::size_t index, int columns, int rows) {
  const Shadow& own = shadows[index];
  const double reach = 1.25 + 2 / own.radius.column;
  std::vector<Shadow> near;
  for (const Shadow& other : shadows) {
    if (&other != &own && (other.center - own.center).length() < reach * (own.radius + other.radius).length())
      near.push_back(other);
  }
  const auto ends = [&](double center, double radius, int size) {
    return std::pair<int, int>(std::max(center - reach * radius, 0.0), std::min(center + reach * radius, size - 1.0));
  };
  const auto [left, right] = ends(own.center.column, own.radius.column, columns);
  const auto [top, bottom] = ends(own.center.row, own.radius.row, rows);
  std::vector<Spot> pixels;
  for (int row = top; row <= bottom; ++row) {
    for (int column = left; column <= right; ++column) {
      const Spot pixel{1.0 * column, 1.0 * row};
      const auto covers = [&](const Shadow& other) {
        return other.radii_to(pixel).length() < 1 + 1 / other.radius.column;
      };
      if (own.radii_to(pixel).length() < reach && std::ranges::none_of(near, covers)) pixels.push_back(pixel);
    }
  }
  return pixels;
}

/// One Gauss-Newton step of the fit of a ball to a window.
struct BallFit {
  double height = 0;  ///< The line integral through its middle.
  Spot move;          ///< To a better centre.
  double error = 0;

  BallFit(const Image<float>& integrals, const std::vector<Spot>& window, const Shadow& shadow) {
    constexpr double kBlurPixels = 0.8;
    using Terms = std::array<double, 10>;
    std::vector<Terms> equations;
    equations.reserve(window.size());
    LinearFit fit(Terms().size());
    const auto value_at = [&](Spot pixel) {
      return integrals.at(static_cast<int>(pixel.column), static_cast<int>(pixel.row));
    };
    for (const Spot pixel : window) {
      const auto [x, y] = shadow.radii_to(pixel);
      const double distance = std::sqrt(x * x + y * y + 1e-12);
      const BallProfile ball(distance, kBlurPixels / shadow.radius.column);
      const double pull = -ball.slope / distance;
      // The ball, its changes with centre and size, and the background.
      equations.push_back({ball.value, pull * x, pull * y, ball.slope * distance, 1, x, y, x * x, x * y, y * y});
      fit.add(equations.back(), value_at(pixel));
    }
    const std::vector<double> unknowns = fit.solve();
    double misfit = 0, leverage = 0;
    for (std::size_t index = 0; index < window.size(); ++index) {
      const Terms& terms = equations[index];
      misfit +=
          std::pow(std::inner_product(terms.begin(), terms.end(), unknowns.begin(), 0.0) - value_at(window[index]), 2);
      leverage += terms[1] * terms[1];
    }
    height = unknowns[0];
    move = {unknowns[1] / height * shadow.radius.column, unknowns[2] / height * shadow.radius.row};
    error = std::sqrt(misfit / static_cast<double>(window.size()) / leverage) / height * shadow.radius.column;
  }
};

}  // namespace

std::vector<Shadow> shadows_of(const std::vector<Bead>& beads, const Panel& panel) {
  const Pose& pose = panel.pose;
  const Vec3 normal = cross(pose.column_step, pose.row_step);
  std::vector<Shadow> shadows;
  shadows.reserve(beads.size());
  for (const Bead& bead : beads) {
    const double magnification = dot(pose.center - pose.source, normal) / dot(bead.center - pose.source, normal);
    const double radius_mm = std::abs(magnification) * bead.diameter_mm / 2;
    shadows.push_back(
        {spot_of(bead.center, panel), {radius_mm / norm(pose.column_step), radius_mm / norm(pose.row_step)}});
  }
  return shadows;
}

std::vector<Spot> find_spots(const Image<float>& integrals, const std::vector<Shadow>& shadows) {
  std::vector<double> radii;
  for (const Shadow& shadow : shadows) radii.insert(radii.end(), {shadow.radius.column, shadow.radius.row});
  const int factor = std::max(static_cast<int>(quantile(radii, 0.25) / 2), 1);
  const int reach = static_cast<int>(std::ceil(1.2 * quantile(radii, 0.75) / factor + 0.5));
  const std::vector<Peak> peaks = peaks_of(roundness(smoothed(shrunk(integrals, factor), 3), reach));
  std::vector<Spot> spots;
  for (const Peak& peak : peaks) {
    // A view that is of any use shows five beads, so the fifth peak is one.
    if (peak.height < 0.2F * peaks[std::min<std::size_t>(4, peaks.size() - 1)].height ||
        spots.size() >= 2 * shadows.size())
      break;
    spots.push_back({(peak.spot.column + 0.5) * factor - 0.5, (peak.spot.row + 0.5) * factor - 0.5});
  }
  return spots;
}

bool is_clear(const std::vector<Shadow>& shadows, std::size_t index, int columns, int rows) {
  const Shadow& own = shadows[index];
  const Spot first = own.center - own.radius, last = own.center + own.radius;
  if (!(first.column > 1 && first.row > 1 && last.column < columns - 2 && last.row < rows - 2)) return false;
  return std::ranges::none_of(shadows, [&](const Shadow& other) {
    return &other != &own &&
           Shadow{own.center, own.radius + other.radius + Spot{1, 1}}.radii_to(other.center).length() < 1;
  });
}

std::optional<MeasuredSpot> measure_shadow(const Image<float>& integrals, const std::vector<Shadow>& shadows,
                                           std::size_t index) {
  constexpr int kMostSteps = 6;
  constexpr double kSettled = 0.02, kLeastError = 0.002, kLargestError = 0.5;  // Pixels.
  const std::vector<Spot> window = window_of(shadows, index, integrals.columns, integrals.rows);
  Shadow shadow = shadows[index];
  for (int step = 0; step < kMostSteps; ++step) {
    const BallFit fit(integrals, window, shadow);
    shadow.center = shadow.center + fit.move;
    if (!(fit.height > 0 && fit.error < kLargestError && shadows[index].radii_to(shadow.center).length() < 0.5)) break;
    if (fit.move.length() < kSettled) return MeasuredSpot{shadow.center, std::max(fit.error, kLeastError)};
  }
  return std::nullopt;
}

}  // namespace conestream
