#include "simulator/lagging_panel.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace conestream {

std::vector<LagTerm> typical_lag(double share) { return {{0.6 * share, 0.4}, {0.4 * share, 0.9}}; }

LaggingPanel::LaggingPanel(const Detector& detector)
    : terms_(detector.lag),
      dark_(detector.flat_field.dark),
      charges_(terms_.size(), {detector.columns, detector.rows}) {}

Frame LaggingPanel::read(const Frame& prompt) {
  const Image<float> readings = to_image(prompt);
  Image<std::uint16_t> counts(readings.columns, readings.rows);
  for (std::size_t pixel = 0; pixel < counts.pixels.size(); ++pixel) {
    double reading = readings.pixels[pixel];
    const double signal = reading - dark_.pixels[pixel];
    for (std::size_t term = 0; term < terms_.size(); ++term) {
      double& charge = charges_[term].pixels[pixel];
      const double trapped = terms_[term].share * signal - (1 - terms_[term].decay) * charge;
      charge += trapped;
      reading -= trapped;
    }
    counts.pixels[pixel] = static_cast<std::uint16_t>(std::clamp(std::round(reading), 0.0, 65'535.0));
  }
  return to_frame(std::move(counts));
}

}  // namespace conestream
