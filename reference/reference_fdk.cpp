#include "reference/reference_fdk.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "stages/frames/pixel_tables.hpp"

namespace conestream::reference {
namespace {

using std::numbers::pi;

/// The transform of an even sequence around a ring, which is its own inverse but for the length.
std::vector<double> cosine_transform(const std::vector<double>& ring) {
  const std::size_t length = ring.size();
  std::vector<double> cosines(length), result(length);
  for (std::size_t n = 0; n < length; ++n)
    cosines[n] = std::cos(2 * pi * static_cast<double>(n) / static_cast<double>(length));
  for (std::size_t k = 0; k < length; ++k) {
    for (std::size_t n = 0; n < length; ++n) result[k] += ring[n] * cosines[k * n % length];
  }
  return result;
}

std::vector<double> ramp_kernel(int length, const Filter& filter, const Sampling& sampling) {
  std::vector<double> ring(length);
  for (int n = 0; n < length; ++n) {
    const int distance = std::min(n, length - n);
    ring[n] = distance == 0 ? 0.25 : distance % 2 == 1 ? -1 / std::pow(pi * distance, 2) : 0;
  }
  std::vector<double> spectrum = cosine_transform(ring);
  for (int k = 0; k < length; ++k) {
    const double cycles = 1.0 * std::min(k, length - k) / length, real_cycles = cycles / sampling.column_pitch;
    const double x = std::min(2 * real_cycles, 1.0) / filter.cutoff, half = pi * x / 2;
    const double windows[] = {1, k == 0 ? 1 : std::sin(half) / half, std::cos(half),
                              0.08 + 0.92 * std::pow(std::cos(half), 2), std::pow(std::cos(half), 2)};
    spectrum[k] *= x > 1 ? 0 : windows[static_cast<int>(filter.window)] / length;
    if (sampling.voxel_width == 0 || k == 0) continue;
    // The voxel's average, and the least-squares remedy for the blur of linear interpolation.
    const auto sinc = [](double turns) { return std::sin(pi * turns) / (pi * turns); };
    spectrum[k] *= sinc(real_cycles * sampling.voxel_width) * std::pow(sinc(cycles), 2) /
                   (1 - 2 * std::pow(std::sin(pi * cycles), 2) / 3);
  }
  ring = cosine_transform(spectrum);
  std::vector<double> twice = ring;
  twice.insert(twice.end(), ring.begin(), ring.end());
  return twice;
}

double keys_kernel(double distance) {
  const double x = std::abs(distance);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// How much of a pixel counts in an integral that ends at `distance` beyond the pixel's centre.
double share_before(double distance) {
  if (std::abs(distance) >= 1.5) return distance > 0 ? 1 : 0;
  return keys_kernel(distance - 0.5) + keys_kernel(distance - 1.5) + keys_kernel(distance - 2.5);
}

/// The values beyond the start of `row`, outwards.
std::vector<double> tail_before(const std::vector<double>& row, int room, std::size_t count) {
  const auto length = static_cast<double>(row.size());
  const int window = std::max(4, static_cast<int>(row.size()) / 48);
  std::vector<double> tail(count), squares;
  if (length < 4 * window) return tail;
  for (const double value : row) squares.push_back(std::pow(std::max(value, 0.0), 2));
  const auto mean = [&](int first, int size) {
    return std::accumulate(squares.begin() + first, squares.begin() + first + size, 0.0) / size;
  };
  const double bulge = mean(0, static_cast<int>(row.size())) - (squares.front() + squares.back()) / 2;
  double variance = -std::pow(squares.front() - squares.back(), 2) / 12;
  const double whole_mean = mean(0, static_cast<int>(row.size()));
  for (const double square : squares) variance += std::pow(square - whole_mean, 2) / length;
  const double natural =
      std::max(6 * bulge, std::sqrt(180 * std::max(variance, 0.0)) - 2 * std::max(bulge, 0.0)) / (length * length);
  const double slope =
      std::max((mean(window, window) - mean(0, window)) / window + natural * (2 * window - 1), natural * length / 2);
  const double curvature = std::max(natural, (squares.front() - slope * room) / (1.0 * room * room));
  const double strength = std::clamp((row.front() - 0.02) / 0.03, 0.0, 1.0);
  for (std::size_t index = 0; index < count; ++index) {
    const auto distance = static_cast<double>(index + 1);
    tail[index] =
        strength * std::sqrt(std::max(squares.front() - slope * distance - curvature * distance * distance, 0.0));
  }
  return tail;
}

}  // namespace

Scan::Scan(Setup scan_setup)
    : setup(std::move(scan_setup)),
      plan(setup),
      least_transmission(PixelTables(setup.detector, {}).correction().half_count),
      water_range(water_curve_of(setup.corrections).range),
      kernel(ramp_kernel(plan.layout().padded_columns, setup.filter, plan.sampling())) {}

std::vector<double> Scan::reconstruct(const std::vector<Vec3>& points, const std::function<Frame(int)>& frame,
                                      const std::vector<FrameCorrection>& corrections) const {
  std::vector<std::vector<double>> by_view(plan.views());
  tbb::parallel_for(0, plan.views(), [&](int index) {
    View view(*this, index, frame(index), corrections.empty() ? FrameCorrection{} : corrections[index]);
    for (const Vec3 point : points) by_view[index].push_back(view.backprojected(point));
  });
  std::vector<double> sums(points.size());
  for (const auto& values : by_view) std::ranges::transform(sums, values, sums.begin(), std::plus{});
  return sums;
}

double View::rectified(int column, int row) {
  const auto [x, y] = panel_.pose.project(virtual_.pose().pixel(column, row, layout_.columns, layout_.rows),
                                          panel_.columns, panel_.rows);
  if (average_.is_used) return averaged(x, y, average_.width_at(column));
  const int left = static_cast<int>(std::floor(x)) - 1, top = static_cast<int>(std::floor(y)) - 1;
  double sum = 0;
  for (int j = top; j < top + 4; ++j) {
    for (int i = left; i < left + 4; ++i) {
      sum += keys_kernel(x - i) * keys_kernel(y - j) *
             line_integral(std::clamp(i, 0, panel_.columns - 1), std::clamp(j, 0, panel_.rows - 1));
    }
  }
  return sum;
}

double View::averaged(double x, double y, double width) {
  if (average_.is_transposed) std::swap(x, y);
  const double top = y - average_.height / 2, bottom = y + average_.height / 2;
  double sum = 0;
  for (int j = static_cast<int>(std::lround(top)); j <= std::lround(bottom); ++j) {
    const double covered = std::min(j + 0.5, bottom) - std::max(j - 0.5, top);
    const double left = x + average_.shear * (j - y) - width / 2, right = left + width;
    for (int i = static_cast<int>(std::floor(left)) - 1; i <= right + 2; ++i) {
      const int column = average_.is_transposed ? j : i, row = average_.is_transposed ? i : j;
      sum += covered * (share_before(right - i) - share_before(left - i)) *
             line_integral(std::clamp(column, 0, panel_.columns - 1), std::clamp(row, 0, panel_.rows - 1));
    }
  }
  return sum / (average_.height * width);
}

std::vector<double> View::extended_row(int row) {
  const Span span = correction_.open_field.on_virtual_row(virtual_.rectification().span(row, layout_.columns), row,
                                                          virtual_.rectification());
  if (span.size() <= 0) return std::vector<double>(layout_.padded_columns);
  std::vector<double> measured;
  for (int column = span.first; column <= span.last; ++column) measured.push_back(rectified(column, row));
  const int room = layout_.padding(), before = layout_.padded_columns - layout_.columns - room + span.first;
  const int after = layout_.padded_columns - before - span.size();
  std::vector<double> left(before), right(after);
  if (scan_.setup.corrections.truncation) {
    left = tail_before(measured, room, before);
    right = tail_before({measured.rbegin(), measured.rend()}, room, after);
  }
  std::vector<double> whole(left.rbegin(), left.rend());
  whole.insert(whole.end(), measured.begin(), measured.end());
  whole.insert(whole.end(), right.begin(), right.end());
  return whole;
}

double View::weight(int column, int row) const {
  const ScanPlan& plan = scan_.plan;
  const Pose& pose = virtual_.pose();
  const Vec3 ray = plan.orbit()
                       .axes_at(pose.source)
                       .components(pose.pixel(column, row, layout_.columns, layout_.rows) - pose.source);
  const Fan& fan = plan.beam().fan;
  const double fan_deg = std::clamp(degrees(std::atan2(ray.x, ray.y)), -fan.widest_deg, fan.widest_deg);
  const Coverage& coverage = plan.coverage();
  const int sweep = coverage.sweep(view_);
  const double angle = coverage.angle(view_), across = angle + 180 - 2 * fan_deg;
  const double own = coverage.confidence(angle, sweep);
  double alike = own, opposite = coverage.confidence(across, sweep);
  if (fan.sweeps == 2) {
    alike += coverage.confidence(across, 1 - sweep);
    opposite += coverage.confidence(angle, 1 - sweep);
  }
  double on_panel = 0.5;
  if (fan.is_half) {
    const double towards_long_side = fan.long_side_sign(sweep) * ray.x / ray.y;
    const double s = std::clamp(0.5 + towards_long_side / std::tan(radians(fan.short_side_deg())) / 2, 0.0, 1.0);
    on_panel = s * s * (3 - 2 * s);
  }
  const double here = std::max(on_panel, 0.02 - opposite), there = std::max(1 - on_panel, 0.02 - alike);
  const double redundancy = own * here == 0 ? 0 : own * here / (alike * here + opposite * there);
  const double path =
      norm(plan.orbit().from_axis(pose.source)) * radians(coverage.share(view_)) * (1 + outward_slope_ * ray.x / ray.y);
  const double magnification = virtual_.depth_of(pose.center) / virtual_.depth_of(plan.orbit().center);
  return redundancy * path * magnification * magnification / norm(ray) / norm(pose.column_step);
}

const std::vector<double>& View::weighted_row(int row) {
  std::vector<double>& line = weighted_[row];
  if (!line.empty()) return line;
  line = extended_row(row);
  const int first_column = layout_.columns + layout_.padding() - layout_.padded_columns;
  for (int index = 0; index < layout_.padded_columns; ++index) {
    if (line[index] != 0) line[index] *= weight(first_column + index, row);
  }
  std::ranges::rotate(line, line.begin() - first_column);
  return line;
}

double View::weighted(int column, int row) {
  return weighted_row(row)[(column + layout_.padded_columns) % layout_.padded_columns];
}

double View::filtered(int column, int row) {
  if (column < 0 || row < 0 || column >= layout_.columns || row >= layout_.rows) return 0;
  const std::vector<double>& line = weighted_row(row);
  return std::transform_reduce(line.begin(), line.end(), scan_.kernel.begin() + layout_.padded_columns - column, 0.0);
}

double View::backprojected(Vec3 point) {
  const double depth = virtual_.depth_of(point) / virtual_.depth_of(scan_.plan.orbit().center);
  if (depth <= VoxelProjection::kLeastDepth) return 0;
  const auto [x, y] = virtual_.project(point);
  const int i = static_cast<int>(std::floor(x)), j = static_cast<int>(std::floor(y));
  const auto along = [&, x = x](int row) { return std::lerp(filtered(i, row), filtered(i + 1, row), x - i); };
  return std::lerp(along(j), along(j + 1), y - j) / (depth * depth);
}

}  // namespace conestream::reference
