#include "stages/survey/lattice.hpp"

#include <algorithm>
#include <numbers>

namespace conestream {
namespace {

constexpr int kSide = Lattice::kSide, kPerSite = Lattice::kPixelsPerSite;

const std::array<float, kSide>& places() {
  static const auto table = [] {
    std::array<float, kSide> result{};
    for (int index = 0; index < kSide; ++index) {
      const float even = static_cast<float>(index) / (kSide - 1);
      result[index] = std::lerp((1 - std::cos(std::numbers::pi_v<float> * even)) / 2, even, 0.15F);
    }
    return result;
  }();
  return table;
}

std::array<int, kSide> spread_over(int first, int count) {
  const int room = std::max(count - 2, 0), least_step = room >= kSide - 1 ? 1 : 0;
  const auto spare = static_cast<float>(room - least_step * (kSide - 1));
  std::array<int, kSide> starts{};
  for (int index = 0; index < kSide; ++index) {
    starts[index] = first + least_step * index + static_cast<int>(places()[index] * spare + 0.25F);
  }
  return starts;
}

}  // namespace

Lattice::Lattice(const Rectangle& field)
    : columns(spread_over(field.column, field.width)), rows(spread_over(field.row, field.height)) {}

float Lattice::distance(bool across_columns, int from, int to) const {
  const std::array<int, kSide>& starts = across_columns ? columns : rows;
  return static_cast<float>(std::abs(starts[to] - starts[from])) /
         static_cast<float>(std::max(starts.back() - starts.front(), 1));
}

float Lattice::share_of(int site) const {
  const auto around = [&](bool across_columns, int index) {
    return distance(across_columns, std::max(index - 1, 0), std::min(index + 1, kSide - 1)) / 2;
  };
  return around(true, site % kSide) * around(false, site / kSide);
}

LatticePixels::LatticePixels(const Frame& frame, const PixelTables& tables, const FieldOutline& field)
    : lattice(field.bounds()) {
  const OpenField open = field.open_field();
  const PixelGain* const gains = tables.gains().data();
  frame.visit([&](auto raw) {
    for (int j = 0; j < kSide; ++j) {
      for (int part = 0; part < 2; ++part) {
        const int row = std::min(lattice.rows[j] + part, frame.rows - 1);
        const Span lit = open.on_panel(row, frame.columns).columns;
        for (int half = 0; half < 2 * kSide; ++half) {
          const int column = std::min(lattice.columns[half / 2] + half % 2, frame.columns - 1);
          const int pixel = row * frame.columns + column, at = (j * kSide + half / 2) * kPerSite + 2 * part + half % 2;
          const auto [dark, gain] = gains[pixel];
          readings[at] = gain > 0 && lit.contains(column) ? static_cast<float>(raw[pixel]) : NAN;
          normalized[at] = (readings[at] - dark) * gain;
        }
      }
    }
  });
}

Sites sites_of(const LatticePixels& pixels, const PixelCorrection& correction, float saturation) {
  Sites sites;
  for (int index = 0; index < Lattice::kSites; ++index) {
    const float* const readings = &pixels.readings[index * kPerSite];
    const float* const values = &pixels.normalized[index * kPerSite];
    float sum = 0, count = 0, most_saturated = 0;
    for (int pixel = 0; pixel < kPerSite; ++pixel) {
      if (readings[pixel] < saturation) {
        sum += values[pixel];
        count += 1;
      } else if (readings[pixel] >= saturation) {
        most_saturated = std::max(most_saturated, values[pixel]);
      }
    }
    Site& site = sites[index];
    site.is_saturated = count == 0 && most_saturated > 0 && std::isfinite(saturation);
    if (count == 0 && !site.is_saturated) continue;
    const float mean = site.is_saturated ? most_saturated : sum / count;
    const float twist = count == kPerSite ? (values[0] - values[1] - values[2] + values[3]) / 2 : NAN;
    if (correction.takes_log) {
      const float transmission = correction.safe_transmission<float>(mean);
      site.darkness = -std::log(transmission);
      site.roughness = twist / transmission;
      site.is_starved = mean <= 0;
    } else {
      site.darkness = PixelCorrection::safe_integral(mean);
      site.roughness = twist;
    }
  }
  return sites;
}

bool has_noise(const Sites& sites) {
  // The median roughness of 400,000 photons a pixel. Noise grows as the root of the attenuation.
  constexpr float kLeastRoughness = 1e-3F;
  constexpr int kStride = 3, kFewestSites = 30;
  float brightest = INFINITY;
  for (const Site& site : sites) brightest = std::min(brightest, site.darkness);
  int count = 0, rough = 0, pairs = 0, alike = 0;
  for (int index = 0; index + 1 < Lattice::kSites; index += kStride) {
    const Site& site = sites[index];
    if (std::isnan(site.roughness)) continue;
    ++count;
    if (std::abs(site.roughness) > kLeastRoughness * std::exp((site.darkness - brightest) / 2)) ++rough;
    const float product = site.roughness * sites[index + 1].roughness;
    pairs += std::abs(product) > 0 ? 1 : 0;
    alike += product > 0 ? 1 : 0;
  }
  // On a coarse panel a smooth body is rough too, but with one sign from site to site.
  return count >= kFewestSites && 2 * rough > count && 3 * alike < 2 * pairs;
}

}  // namespace conestream
