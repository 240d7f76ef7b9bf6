#include <algorithm>
#include <cmath>

#include "reference/reference_fdk.hpp"

namespace conestream::reference {

View::View(const Scan& scan, int view, Frame frame, std::optional<double> dose)
    : scan_(scan),
      detector_(scan.setup.detector),
      layout_(scan.plan.layout()),
      view_(view),
      frame_(std::move(frame)),
      panel_(scan.plan.panel(view, scan.plan.coverage().angle(view))),
      virtual_(scan.plan.virtual_detector(view, scan.plan.coverage().angle(view))),
      line_integrals_(layout_.binned_rows),
      weighted_(layout_.rows) {
  if (dose) relative_dose_ = *dose / detector_.flat_field.dose.value();
  if (const auto air = detector_.air_region) {
    double mean = 0;
    for (int row = air->row; row < air->row + air->height; ++row) {
      for (int column = air->column; column < air->column + air->width; ++column) {
        mean += repaired(column, row) / (air->width * air->height);
      }
    }
    relative_dose_ = detector_.values == Values::intensity ? mean : std::exp(-mean);
  }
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

double View::line_integral(int column, int row) {
  std::vector<double>& line = line_integrals_[row];
  const int bin = detector_.binning;
  for (int i = static_cast<int>(line.size()); i <= column; ++i) {
    double mean = 0;
    for (int part = 0; part < bin * bin; ++part)
      mean += repaired(i * bin + part % bin, row * bin + part / bin) / (bin * bin);
    const double measured =
        (detector_.values == Values::intensity ? -std::log(std::max(mean, scan_.least_transmission)) : mean) +
        std::log(relative_dose_);
    const std::vector<double>& polynomial = scan_.setup.corrections.beam_hardening;
    double corrected = polynomial.empty() ? measured : 0;
    for (int term = 0; term < std::ssize(polynomial); ++term)
      corrected += polynomial[term] * std::pow(measured, term + 1);
    line.push_back(corrected);
  }
  return line[column];
}

}  // namespace conestream::reference
