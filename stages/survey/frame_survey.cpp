#include "stages/survey/frame_survey.hpp"

#include <algorithm>
#include <bit>

#include "core/support/statistics.hpp"
#include "stages/frames/blades.hpp"
#include "stages/survey/air_region.hpp"
#include "stages/survey/frame_faults.hpp"
#include "stages/survey/saturation_level.hpp"

namespace conestream {
namespace {

FieldOutline open_field_of(const Frame& frame, const PixelTables& tables) {
  if (tables.is_field_stated()) return tables.field();
  const PixelCorrection correction = tables.correction();
  const float noise_floor = 20 * correction.half_count;  // Darker than ten counts, all shades look alike.
  const Darkness darkness = frame.visit([&](auto raw) -> Darkness {
    return [&, raw](PanelPoint point) {
      const float mean = mean_around(point, frame.columns, frame.rows, [&](int pixel) {
        const float value = correction.repaired(raw.data(), pixel);
        return correction.takes_log || std::isnan(value) ? value : PixelCorrection::safe_integral(value);
      });
      return correction.takes_log ? -std::log(std::max(mean, noise_floor)) : mean;
    };
  });
  return without_blades(darkness, tables.field(), tables.pixel_aspect());
}

/// Of the lattice's columns or rows, which crowd at the rim, those that lie nearest to an even spread.
std::array<int, Sketch::kPointsASide> even_lines(const std::array<int, Lattice::kSide>& starts) {
  std::array<int, Sketch::kPointsASide> lines{};
  for (int index = 0, line = 0; index < Sketch::kPointsASide; ++index) {
    const double wanted = std::lerp(starts.front(), starts.back(), (index + 0.5) / Sketch::kPointsASide);
    while (line + 1 < Lattice::kSide && starts[line] + starts[line + 1] < 2 * wanted) ++line;
    lines[index] = line;
  }
  return lines;
}

Sketch sketch_of(const Lattice& lattice, const Sites& sites) {
  constexpr int kSide = Lattice::kSide;
  Sketch sketch{.darkest = -INFINITY};
  const auto columns = even_lines(lattice.columns), rows = even_lines(lattice.rows);
  for (int point = 0; point < Sketch::kPoints; ++point) {
    const int row = rows[point / Sketch::kPointsASide], column = columns[point % Sketch::kPointsASide];
    sketch.points[point] = sites[row * kSide + column].darkness;
  }
  std::array<float, Sketch::kCells> counts{};
  float known = 0;
  for (int index = 0; index < Lattice::kSites; ++index) {
    const Site& site = sites[index];
    if (std::isnan(site.darkness)) continue;
    const auto cell_of = [](int line) { return (2 * line + 1) * Sketch::kSide / (2 * kSide); };
    const int cell = cell_of(index / kSide) * Sketch::kSide + cell_of(index % kSide);
    sketch.cells[cell] += site.darkness;
    counts[cell] += 1;
    sketch.mean += site.darkness;
    sketch.darkest = std::max(sketch.darkest, site.darkness);
    sketch.starved_share += site.is_starved ? 1 : 0;
    known += 1;
  }
  for (int cell = 0; cell < Sketch::kCells; ++cell)
    sketch.cells[cell] = counts[cell] > 0 ? sketch.cells[cell] / counts[cell] : NAN;
  sketch.mean /= std::max(known, 1.0F);
  sketch.starved_share /= std::max(known, 1.0F);
  for (int side = 0; side < 4; ++side) {
    constexpr int kLines = 6;
    for (int line = (kSide - kLines) / 2; line < (kSide + kLines) / 2; ++line) {
      int depth = 0;
      while (depth + 1 < kSide && std::isnan(sites[Lattice::site_from(side, line, depth)].darkness)) ++depth;
      const Site& site = sites[Lattice::site_from(side, line, depth)];
      sketch.rims[side] += site.is_measured() ? site.darkness / kLines : NAN;
    }
  }
  return sketch;
}

std::uint64_t fingerprint_of(const LatticePixels& pixels) {
  constexpr std::uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  for (std::size_t pixel = 0; pixel < pixels.readings.size(); pixel += Lattice::kPixelsPerSite) {
    hash = (std::rotl(hash, 23) ^ std::bit_cast<std::uint32_t>(pixels.readings[pixel])) * kOddMultiplier;
  }
  return hash;
}

/// NaN unless a good part of the frame is saturated.
float saturated_darkness_of(const Sites& sites) {
  constexpr std::size_t kFewestSites = 8;
  std::vector<float> bounds;
  for (const Site& site : sites) {
    if (site.is_saturated) bounds.push_back(site.darkness);
  }
  return bounds.size() < kFewestSites ? NAN : median(bounds);
}

/// Air that agrees with the expected dose leaves that as it is, so a good frame gains no noise.
float log_dose_by(const Highlight& air, float expected) {
  constexpr float kLeastChange = 0.003F, kScatter = 0.1F, kCloth = 0.07F, kNarrowShare = 0.2F;
  const float excess = -air.darkness - expected, doubt = kLeastChange + 4 * air.error;
  // A narrow strip beside a large body gets that body's scatter, and may lie behind a blanket or the table's foam.
  const bool is_narrow = air.share < kNarrowShare;
  const bool is_partly_covered = std::abs(air.brightest + expected) < kLeastChange && std::abs(excess) < 0.02F;
  const bool agrees = excess > -doubt - (is_narrow ? kCloth : 0) && excess < doubt + (is_narrow ? kScatter : 0);
  return agrees || is_partly_covered ? expected : -air.darkness;
}

/// The mean transmission at the middles of the sides that this frame's blades shade, and not the flat's. NaN if none.
float shade_of(const Frame& frame, const PixelTables& tables, const FieldOutline& field) {
  const PixelCorrection correction = tables.correction();
  if (field.is_whole() || !correction.takes_log) return NAN;
  const Rectangle all = tables.field().bounds(), open = field.bounds();
  const int right = all.column + all.width - 1, bottom = all.row + all.height - 1;
  const int column = all.column + all.width / 2, row = all.row + all.height / 2;
  float sum = 0, count = 0;
  for (const auto& [x, y] : {std::pair{all.column, row}, {right, row}, {column, all.row}, {column, bottom}}) {
    if (x >= open.column && x < open.column + open.width && y >= open.row && y < open.row + open.height) continue;
    sum += frame.visit([&, pixel = y * frame.columns + x](auto raw) { return correction.repaired(raw.data(), pixel); });
    count += 1;
  }
  return count > 0 ? sum / count : NAN;
}

void find_dose(const Frame& frame, const PixelTables& tables, FrameSurvey& survey) {
  constexpr float kSurelyBrighter = 0.05F;
  const float expected = survey.stated_log_dose.value_or(0);
  const auto take = [&](DoseSource source, float log_dose) {
    survey.dose_source = source;
    survey.log_dose = log_dose;
  };
  take(survey.stated_log_dose ? DoseSource::stated : DoseSource::flat, expected);
  if (tables.air_region()) {
    const auto measured = dose_in_air_region(frame, tables, survey.highlight, survey.saturation, expected);
    if (measured) return take(DoseSource::air_region, *measured);
    survey.air_region_failed = true;
  }
  if (survey.highlight.is_air) return take(DoseSource::air, log_dose_by(survey.highlight, expected));
  // Air that saturates the panel shows only that the dose was at least so high.
  if (-survey.saturated_darkness > expected + kSurelyBrighter) take(DoseSource::saturation, -survey.saturated_darkness);
}

}  // namespace

FrameSurvey survey_frame(const Frame& frame, const PixelTables& tables, std::optional<double> dose) {
  FrameSurvey survey{.field = open_field_of(frame, tables), .stated_log_dose = tables.log_dose(dose)};
  survey.open_share = survey.field.share_of_panel();
  const LatticePixels pixels(frame, tables, survey.field);
  survey.fault = fault_of(frame, tables, pixels);
  if (survey.fault) return survey;
  survey.saturation = find_saturation(pixels, tables, survey.stated_log_dose);
  const Sites sites = sites_of(pixels, tables.correction(), survey.saturation);
  survey.highlight = find_highlight(pixels.lattice, sites);
  survey.sketch = sketch_of(pixels.lattice, sites);
  survey.sketch.shade = shade_of(frame, tables, survey.field);
  survey.fingerprint = fingerprint_of(pixels);
  survey.has_noise = has_noise(sites);
  survey.saturated_darkness = saturated_darkness_of(sites);
  find_dose(frame, tables, survey);
  return survey;
}

Image<float> corrected_line_integrals(const Frame& frame, const PixelTables& tables) {
  return tables.line_integrals(frame, survey_frame(frame, tables).correction(tables.correction().binning));
}

}  // namespace conestream
