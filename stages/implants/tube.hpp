#pragma once

#include <optional>
#include <vector>

#include "stages/implants/trace.hpp"

namespace conestream {

struct TubeEnd {
  Vec3 at;               ///< Where the axis leaves the metal.
  Vec3 last_round;       ///< Between this point and `at` the metal is wider or narrower, or joins something.
  double width = 0;      ///< The metal's width near the end, as a multiple of the shank's.
  bool is_free = false;  ///< No metal goes on beyond it, in any direction.
  bool is_cut = false;   ///< The volume ends here.
};

/// A long, round piece of metal, before it is known what it is for.
struct Tube {
  std::array<TubeEnd, 2> ends;
  std::vector<Vec3> bends;  ///< The axis between the ends, unless it is straight.
  double diameter = 0;
  double seen_radius = 0;   ///< With the blur.
  double round_length = 0;  ///< Without its ends, and without the places where something joins it.
  double level = 0;

  std::vector<Vec3> path() const;
  Vec3 direction() const { return normalized(ends[1].at - ends[0].at); }

  /// Spread along the axis.
  std::vector<Vec3> points(int count) const;

  /// The nearest point of the axis.
  Vec3 nearest_to(Vec3 point) const;
  double distance_to(Vec3 point) const { return norm(nearest_to(point) - point); }
};

/// For a trace of three sections or more. Gives nothing if it is too dim or too winding for an implant.
std::optional<Tube> tube_from(const HounsfieldField& field, const Trace& trace, bool clipped);

}  // namespace conestream
