#pragma once

#include <array>
#include <cmath>

#include "core/frame.hpp"
#include "stages/frames/pixel_tables.hpp"

namespace conestream {

/// Sites spread over a frame's open field, of 2 by 2 pixels each. They lie closest at the rim, where air is.
struct Lattice {
  static constexpr int kSide = 32, kSites = kSide * kSide, kPixelsPerSite = 4;

  /// The first pixel of each column of sites, and of each row. They differ wherever the field has enough pixels.
  std::array<int, kSide> columns{}, rows{};

  explicit Lattice(const Rectangle& field);

  /// The distance between two columns of sites, or two rows, as a share of the field.
  float distance(bool across_columns, int from, int to) const;

  /// The share of the field that a site stands for.
  float share_of(int site) const;

  /// The site that lies `depth` sites in from the left, right, upper or lower side, on one of that side's lines.
  static constexpr int site_from(int side, int line, int depth) {
    const int along = side % 2 == 0 ? depth : kSide - 1 - depth;
    return side < 2 ? line * kSide + along : along * kSide + line;
  }
};

/// The pixels of every site, row by row. Bad pixels, and sites in the shade, are NaN.
struct LatticePixels {
  using Values = std::array<float, Lattice::kSites * Lattice::kPixelsPerSite>;

  Lattice lattice;
  Values readings;    ///< As delivered.
  Values normalized;  ///< Transmissions or line integrals, whichever the frames hold.

  LatticePixels(const Frame& frame, const PixelTables& tables, const FieldOutline& field);
};

struct Site {
  float darkness = NAN;       ///< The line integral at the flat's dose. If the site is saturated, this is its bound.
  float roughness = NAN;      ///< What a plane leaves of its pixels' line integrals. Its rms is one pixel's noise.
  bool is_saturated = false;  ///< In all its pixels. Otherwise the saturated ones are left out.
  bool is_starved = false;

  bool is_measured() const { return !is_saturated && !std::isnan(darkness); }
};

using Sites = std::array<Site, Lattice::kSites>;

Sites sites_of(const LatticePixels& pixels, const PixelCorrection& correction, float saturation);

/// Whether the measured sites show photon noise. Synthetic frames may have none.
bool has_noise(const Sites& sites);

}  // namespace conestream
