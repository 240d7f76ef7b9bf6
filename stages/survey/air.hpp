#pragma once

#include "stages/survey/lattice.hpp"

namespace conestream {

/// No scan is taken at under a fiftieth of its flat's dose.
constexpr float kDarkestAir = 3.9F;

/// How much the line integral of air may change across the whole field. That of a wide body changes by 1 or more.
constexpr float kSteepestAir = 0.25F;

/// The brightest part of a frame.
struct Highlight {
  float darkness = NAN;   ///< Its line integral at the flat's dose.
  float brightest = NAN;  ///< The same for its very brightest sites, less their noise.
  float noise = 0;        ///< Of one site there, rms.
  float share = 0;        ///< Of the open field that is this bright, joined to the rim, and level. 0 if it slopes.
  float error = 0;        ///< The standard error of `darkness`.

  /// It is level, and a body's outline rises sharply from it. The thinnest part of a wide body slopes or curves.
  bool is_air = false;
  bool has_steep_outline = false;  ///< As skin has, and a hollow in a thin object has not.

  /// Sites whose darkness differs by less are equally bright.
  float tolerance() const { return 0.02F + 4 * noise; }
};

Highlight find_highlight(const Lattice& lattice, const Sites& sites);

}  // namespace conestream
