#include <algorithm>
#include <cmath>

#include "reference/reference_fdk.hpp"

namespace conestream::reference {
namespace {

struct Pixel {
  double value = 0;  ///< While it is unknown, this is the most that it can be.
  bool is_unknown = false;
};

/// The squared line integral at `target`, by a straight line through the known squares from `edge` inwards.
double skin_square(const std::vector<Pixel*>& line, int edge, int target, double edge_bound) {
  const int length = static_cast<int>(line.size()), inwards = target < edge ? 1 : -1;
  if (edge < 0 || edge >= length || line[edge]->value < 0.02) return 0;
  std::vector<std::pair<double, double>> points;
  double mean_depth = 0, mean_square = 0;
  for (int depth = 0; depth < std::max(length / 96, 5); ++depth) {
    const int at = edge + inwards * depth;
    if (at >= 0 && at < length && !line[at]->is_unknown) points.emplace_back(depth, std::pow(line[at]->value, 2));
  }
  if (points.size() < 3) return 0;
  for (const auto& [depth, square] : points) {
    mean_depth += depth / static_cast<double>(points.size());
    mean_square += square / static_cast<double>(points.size());
  }
  double covariance = 0, variance = 0;
  for (const auto& [depth, square] : points) {
    covariance += (depth - mean_depth) * (square - mean_square);
    variance += std::pow(depth - mean_depth, 2);
  }
  const double fitted = std::max(covariance / variance, 0.0),
               at_edge = std::max(mean_square - fitted * mean_depth, 0.0);
  return at_edge -
         std::abs(target - edge) * std::max({fitted, at_edge - edge_bound * edge_bound, 8 * at_edge / length});
}

void fill_line(const std::vector<Pixel*>& line, bool is_last_pass) {
  for (int first = 0, end = 0; first < std::ssize(line); first = ++end) {
    while (end < std::ssize(line) && line[end]->is_unknown) ++end;
    const auto bound = [&](int at) { return std::max(line[at]->value, 0.0); };
    std::vector<double> squares;
    for (int at = first; at < end; ++at) {
      squares.push_back(
          std::max(skin_square(line, first - 1, at, bound(first)), skin_square(line, end, at, bound(end - 1))));
    }
    for (int at = first; at < end; ++at) {
      const double square = squares[at - first] > 4e-4 ? squares[at - first] : 0;
      if (square > 0 || is_last_pass) *line[at] = {std::min(std::sqrt(square), bound(at)), false};
    }
  }
}

}  // namespace

View::View(const Scan& scan, int view, Frame frame, const FrameCorrection& correction)
    : scan_(scan),
      detector_(scan.setup.detector),
      layout_(scan.plan.layout()),
      view_(view),
      frame_(std::move(frame)),
      correction_(correction),
      panel_(scan.plan.panel(view, scan.plan.coverage().angle(view))),
      virtual_(scan.plan.virtual_detector(view, scan.plan.coverage().angle(view))),
      line_integrals_(layout_.binned_rows),
      weighted_(layout_.rows) {
  if (correction_.saturates()) fill_saturated();
}

bool View::is_bad(int column, int row) const {
  return !detector_.bad_pixels.empty() && detector_.bad_pixels.at(column, row) != 0;
}

double View::normalized(int column, int row) const {
  const double raw = frame_.visit([&](auto pixels) -> double { return pixels[row * frame_.columns + column]; });
  if (detector_.values == Values::line_integrals) return raw;
  const FlatField& field = detector_.flat_field;
  const double dark = field.dark.empty() ? 0 : field.dark.at(column, row);
  return (raw - dark) / (field.flat.at(column, row) - dark);
}

double View::repaired(int column, int row) const {
  if (!is_bad(column, row)) return normalized(column, row);
  const auto steps_to_good = [&](int across, int down) {
    for (int steps = 1;; ++steps) {
      const int i = column + steps * across, j = row + steps * down;
      if (i < 0 || j < 0 || i >= detector_.columns || j >= detector_.rows) return 0;
      if (!is_bad(i, j)) return steps;
    }
  };
  double sum = 0, weights = 0;
  for (const auto& [across, down] : {std::pair{1, 0}, {0, 1}, {1, 1}, {1, -1}}) {
    const int back = steps_to_good(-across, -down), ahead = steps_to_good(across, down);
    if (back + ahead == 0) continue;
    const int from = back > 0 ? -back : ahead, to = ahead > 0 ? ahead : -back;
    const double value = std::lerp(normalized(column + from * across, row + from * down),
                                   normalized(column + to * across, row + to * down), 1.0 * back / (back + ahead));
    const double closeness = (from == to ? 1e-9 : 1) / std::pow((back + ahead) * std::hypot(across, down), 2);
    sum += closeness * value, weights += closeness;
  }
  return sum / weights;
}

double View::measured(int column, int row) const {
  const int bin = detector_.binning;
  double mean = 0;
  for (int part = 0; part < bin * bin; ++part) {
    mean += repaired(column * bin + part % bin, row * bin + part / bin) / (bin * bin);
  }
  const double integral =
      (detector_.values == Values::intensity ? -std::log(std::max(mean, scan_.least_transmission)) : mean) +
      correction_.log_dose;
  const std::vector<double>& polynomial = scan_.setup.corrections.beam_hardening;
  double corrected = polynomial.empty() ? integral : 0;
  const double fitted = std::min(integral, scan_.water_range);
  for (int term = 0; term < std::ssize(polynomial); ++term) {
    corrected += polynomial[term] * std::pow(fitted, term) * (fitted + (term + 1) * (integral - fitted));
  }
  return corrected;
}

double View::line_integral(int column, int row) {
  std::vector<double>& line = line_integrals_[row];
  if (line.empty()) {
    const OpenRow open = correction_.open_field.on_panel(row, layout_.binned_columns);
    for (int i = 0; i < layout_.binned_columns; ++i) line.push_back(measured(open.nearest(i), open.row));
  }
  return line[column];
}

/// It knows no bad pixels.
bool View::is_saturated(int column, int row) const {
  const OpenRow open = correction_.open_field.on_panel(row, layout_.binned_columns);
  const int bin = detector_.binning;
  for (int part = 0; part < bin * bin; ++part) {
    const int pixel = (open.row * bin + part / bin) * frame_.columns + open.nearest(column) * bin + part % bin;
    if (frame_.visit([&](auto pixels) -> double { return pixels[pixel]; }) >= correction_.saturation) return true;
  }
  return false;
}

void View::fill_saturated() {
  Image<Pixel> image(layout_.binned_columns, layout_.binned_rows);
  for (int row = 0; row < image.rows; ++row) {
    for (int column = 0; column < image.columns; ++column) {
      image.at(column, row) = {line_integral(column, row), is_saturated(column, row)};
    }
  }
  const bool is_transposed = panel_.is_transposed(scan_.plan.orbit().axes_at(panel_.pose.source));
  for (const bool takes_rows : {!is_transposed, is_transposed}) {
    for (int index = 0; index < (takes_rows ? image.rows : image.columns); ++index) {
      std::vector<Pixel*> line(takes_rows ? image.columns : image.rows);
      for (int at = 0; at < std::ssize(line); ++at) line[at] = takes_rows ? &image.at(at, index) : &image.at(index, at);
      fill_line(line, takes_rows == is_transposed);
    }
  }
  for (int row = 0; row < image.rows; ++row) {
    for (int column = 0; column < image.columns; ++column) line_integrals_[row][column] = image.at(column, row).value;
  }
}

}  // namespace conestream::reference
