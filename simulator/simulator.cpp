#include "simulator/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simulator/beam/beam_model.hpp"

namespace conestream {
namespace {

constexpr float kDarkCounts = 1000, kAirCounts = 40'000, kFullScale = 65'535, kDefectCounts = kAirCounts / 100;

// Interpolating this table is within 2e-6 of the exponential, and costs the same for any spectrum.
constexpr int kStepsPerIntegral = 256, kThickestIntegral = 16;

// The independent branches of a simulator's noise.
enum Branch { gains, dark_levels, weakness, doses, views, darks, flats };

std::vector<float> transmission_table(bool polychromatic) {
  std::vector<float> table(kStepsPerIntegral * kThickestIntegral + 2);
  for (std::size_t step = 0; step < table.size(); ++step) {
    const double integral = static_cast<double>(step) / kStepsPerIntegral;
    table[step] = static_cast<float>(polychromatic ? polychromatic_transmission(integral) : std::exp(-integral));
  }
  return table;
}

Image<float> transmitted(Image<float> integrals, const std::vector<float>& table) {
  for (float& value : integrals.pixels) {
    const float at = kStepsPerIntegral * std::min<float>(std::abs(value), kThickestIntegral);
    const int step = static_cast<int>(at);
    value = table[step] + (at - step) * (table[step + 1] - table[step]);
  }
  return integrals;
}

/// `x` and `y` run from 0 to 1 across the panel, which is read out in 8 by 2 parts.
double shading_at(double x, double y) {
  constexpr double kPartGains[] = {1.0, 0.94, 1.03, 0.97, 1.05, 0.99, 0.93};
  const double heel = 1 + 0.2 * (y - 0.5), vignetting = 1 - 0.4 * ((x - 0.5) * (x - 0.5) + (y - 0.5) * (y - 0.5));
  return heel * vignetting * kPartGains[(static_cast<int>(8 * x) + (y < 0.5 ? 0 : 3)) % std::size(kPartGains)];
}

FlatField healthy_panel(int columns, int rows, const Exposure& exposure, const Noise& noise) {
  FlatField panel{{columns, rows}, {columns, rows}};
  const Noise gain = noise.branch(gains), dark_level = noise.branch(dark_levels);
  for (int row = 0, pixel = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column, ++pixel) {
      const double shading = exposure.shading ? shading_at((column + 0.5) / columns, (row + 0.5) / rows) : 1;
      const double dark = kDarkCounts * (1 + exposure.gain_spread * dark_level.normal(pixel));
      panel.dark.pixels[pixel] = dark;
      panel.flat.pixels[pixel] = dark + kAirCounts * shading * (1 + exposure.gain_spread * gain.normal(pixel));
    }
  }
  return panel;
}

void shade_flat(const Image<float>& shade, FlatField& panel) {
  for (std::size_t pixel = 0; pixel < shade.pixels.size(); ++pixel) {
    panel.flat.pixels[pixel] = std::lerp(panel.dark.pixels[pixel], panel.flat.pixels[pixel], shade.pixels[pixel]);
  }
}

void plant(const std::vector<Defect>& defects, const Noise& noise, Detector& detector) {
  detector.bad_pixels = defects.empty() ? Image<std::uint8_t>() : Image<std::uint8_t>(detector.columns, detector.rows);
  for (std::size_t index = 0; index < defects.size(); ++index) {
    const auto [column, row, kind] = defects[index];
    float &dark = detector.flat_field.dark.at(column, row), &flat = detector.flat_field.flat.at(column, row);
    if (kind == Defect::Kind::dead) flat = dark;
    if (kind == Defect::Kind::stuck) flat = dark = kFullScale;
    if (kind == Defect::Kind::weak) flat = dark + (flat - dark) * (0.4 + 0.3 * noise.uniform(index));
    detector.bad_pixels.at(column, row) = 1;
  }
}

std::uint16_t digitised(float counts) {
  return static_cast<std::uint16_t>(std::min(std::max(counts + 0.5F, 0.0F), kFullScale));
}

void add_unsteady_defects(const std::vector<Defect>& defects, const Noise& noise, Image<std::uint16_t>& image) {
  for (std::size_t index = 0; index < defects.size(); ++index) {
    const auto [column, row, kind] = defects[index];
    std::uint16_t& counts = image.at(column, row);
    if (kind == Defect::Kind::stuck) counts = digitised(kFullScale);
    if (kind == Defect::Kind::noisy) counts = digitised(counts + kDefectCounts * noise.normal(index));
    if (kind == Defect::Kind::blinking && noise.uniform(index) < 1.0 / 3) counts = digitised(counts + kDefectCounts);
  }
}

}  // namespace

Simulator::Simulator(Setup setup, Phantom phantom, Exposure exposure)
    : setup_(std::move(setup)),
      phantom_(std::move(phantom)),
      exposure_(std::move(exposure)),
      noise_(exposure_.seed),
      poses_(with_motion(setup_.geometry.poses, exposure_.motion_mm)),
      transmission_(transmission_table(exposure_.polychromatic)) {
  Detector& detector = setup_.detector;
  detector.values = Values::intensity;
  detector.flat_field = healthy_panel(detector.columns, detector.rows, exposure_, noise_);
  shade_ = exposure_.collimator.transmission(detector);
  if (exposure_.collimator.is_in_flat) shade_flat(std::exchange(shade_, {}), detector.flat_field);
  plant(exposure_.defects, noise_.branch(weakness), detector);
  setup_.corrections.beam_hardening = exposure_.polychromatic ? water_polynomial() : std::vector<double>();
  setup_.corrections.beam_hardening_range.reset();
  if (!setup_.beam.is_stated()) return;
  beam_ = std::make_shared<simulation::BeamModel>(setup_, phantom_, poses_, exposure_.collimator.opening(detector),
                                                  exposure_.backend);
  setup_.corrections.beam_hardening = beam_->water_polynomial();
}

Image<float> Simulator::line_integrals(int view) const {
  return phantom_.project(poses_.at(view), setup_.detector.columns, setup_.detector.rows);
}

Image<float> Simulator::signal(int view) const {
  Image<float> passed = beam_ ? beam_->primary(view) : transmitted(line_integrals(view), transmission_);
  for (std::size_t pixel = 0; pixel < shade_.pixels.size(); ++pixel) passed.pixels[pixel] *= shade_.pixels[pixel];
  if (beam_) beam_->add_scatter(view, passed);
  return passed;
}

Frame Simulator::frame(int view) const {
  constexpr double kAfterglow = 0.004;
  const int halfway = setup_.geometry.views() / 2;
  if (exposure_.breakdown == Breakdown::frozen) view = std::min(view, halfway);
  const bool is_off = exposure_.breakdown == Breakdown::tube_off && view > halfway;
  Image<std::uint16_t> counts =
      expose(signal(is_off ? halfway : view), is_off ? kAfterglow : dose(view), noise_.branch(views).branch(view));
  const std::uint16_t full_scale = digitised(static_cast<float>(exposure_.full_scale));
  for (std::uint16_t& value : counts.pixels) value = std::min(value, full_scale);
  if (exposure_.breakdown == Breakdown::none) return to_frame(std::move(counts));
  return garbled(std::move(counts), exposure_.breakdown, setup_.detector.flat_field);
}

Frame Simulator::dark(int index) const {
  return to_frame(expose({setup_.detector.columns, setup_.detector.rows}, 0, noise_.branch(darks).branch(index)));
}

Frame Simulator::flat(int index) const {
  return to_frame(expose({setup_.detector.columns, setup_.detector.rows, 1}, 1, noise_.branch(flats).branch(index)));
}

double Simulator::dose(int view) const {
  // The chest is widest along x, and so gets most from there.
  const Vec3 source = setup_.geometry.poses.at(view).source;
  const double control = 1 + exposure_.exposure_control * std::cos(2 * std::atan2(source.y, source.x));
  return exposure_.dose * control * std::exp(exposure_.flicker * noise_.branch(doses).normal(view));
}

Image<std::uint16_t> Simulator::expose(const Image<float>& passed, double dose, const Noise& noise) const {
  const FlatField& panel = setup_.detector.flat_field;
  const float counts_per_photon = exposure_.photons > 0 ? kAirCounts / exposure_.photons : 0;
  const float read_variance = exposure_.read_noise * exposure_.read_noise, relative_dose = dose;
  Image<std::uint16_t> image(passed.columns, passed.rows);
  std::vector<float> deviates(image.columns);
  for (std::size_t first = 0; first < image.pixels.size(); first += image.columns) {
    // Table look-ups stand apart so that the arithmetic after them vectorises.
    for (int column = 0; column < image.columns; ++column) deviates[column] = noise.normal(first + column);
    for (int column = 0; column < image.columns; ++column) {
      const float dark = panel.dark.pixels[first + column];
      const float counts = (panel.flat.pixels[first + column] - dark) * relative_dose * passed.pixels[first + column];
      const float deviation = std::sqrt(counts * counts_per_photon + read_variance);
      image.pixels[first + column] = digitised(dark + counts + deviation * deviates[column]);
    }
  }
  add_unsteady_defects(exposure_.defects, noise.branch(image.pixels.size()), image);
  return image;
}

}  // namespace conestream
