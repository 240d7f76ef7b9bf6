#pragma once

#include <optional>
#include <vector>

#include "core/scan/findings.hpp"
#include "core/setup/fwd.hpp"
#include "stages/flat_field/series.hpp"

// How darks and flats are averaged and checked, whether they come from files, from memory or in a stream.

namespace conestream {

/// The level of the flats that were lit, from a few of them.
double lit_level(const Series& flats);

/// The level of a flat that is already averaged, if there is one.
std::optional<double> known_flat_level(const FlatField& field);

/// Leaves out darks that were exposed, which `flat_level` helps to tell, and others that are unlike the rest.
/// Throws an InputError if too few are alike.
SeriesAverage average_darks(const Series& darks, std::optional<double> flat_level);

/// The dark that the detector has, for flats that come without darks.
SeriesAverage known_dark(const Detector& detector);

/// Leaves out flats without X-rays, and others that are unlike the rest. Throws an InputError if too few are alike, if
/// they are no brighter than the darks, or if they are saturated or show a moving shadow.
SeriesAverage average_flats(const Series& flats, const SeriesAverage& darks, std::optional<double> saturation = {});

/// Throws an InputError unless the flats are clearly the brighter.
void check_flats_are_brighter(double dark_level, double flat_level);

/// Says which frames were left out, in place of what `findings` said of an earlier series of that kind.
/// `numbers` are the frames' own, unless they count from 0.
void report_left_out(const Series& series, const SeriesAverage& average, std::vector<Finding>& findings,
                     const std::vector<int>& numbers = {});

}  // namespace conestream
