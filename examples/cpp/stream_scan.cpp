// Feeds a scan of a ball of water frame by frame, watches it form, and segments it. Writes ball.nii and ball.stl.
#include <algorithm>
#include <cmath>
#include <conestream/conestream.hpp>
#include <iostream>

namespace {

constexpr int kSide = 128;
constexpr const char* kScanner = R"(
detector: {columns: 128, rows: 128, pixel_mm: 1.5, dark: 100, flat: 40100}
geometry: {source_to_axis_mm: 500, source_to_detector_mm: 750, views: 180, step_deg: 2}
volume: {size: [96, 96, 96], voxel_mm: 1, water_per_mm: 0.02}
)";

/// Stands in for the detector. A ball of 30 mm radius on the axis looks the same from every side.
void expose(std::vector<std::uint16_t>& pixels) {
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      const double off_center_mm = 1.5 * std::hypot(column - 63.5, row - 63.5);
      const double miss_mm = 500 * off_center_mm / std::hypot(750, off_center_mm);
      const double path_mm = 2 * std::sqrt(std::max(30 * 30 - miss_mm * miss_mm, 0.0));
      pixels[row * kSide + column] = static_cast<std::uint16_t>(100.5 + 40000 * std::exp(-0.02 * path_mm));
    }
  }
}

}  // namespace

int main() try {
  const auto config = conestream::Config::from_yaml(kScanner);
  conestream::Session session(config);

  session.begin();
  std::vector<std::uint16_t> pixels(kSide * kSide);
  for (int view = 0; view < config.views(); ++view) {
    expose(pixels);
    session.push(view, {pixels.data(), kSide, kSide});
    if (view % 45 != 44) continue;
    if (const auto slice = session.slice(2, 48)) {
      std::cout << "after " << session.views_done() << " views the middle reads " << slice->pixels[48 * 96 + 48]
                << '\n';
    }
  }
  const conestream::Result result = session.finish();
  result.save("ball.nii");

  conestream::Growth growth;
  growth.seeds = {{48, 48, 48}};
  growth.lower = -500;
  const conestream::Segment ball = result.grow(growth);
  ball.save("ball.stl");
  std::cout << "the ball holds " << ball.statistics().millilitres << " ml\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
