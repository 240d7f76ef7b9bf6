#pragma once

#include <vector>

#include "simulator/phantom.hpp"

namespace conestream {

/// The width at which the body and its implants have their true sizes.
constexpr double kSpineMm = 345;

/// An abdomen, 345 x 240 x 420 mm at its true size, with fat, muscles, organs, faint lesions and eleven vertebrae.
/// The plane z = 0 runs through the pedicles of L3.
Phantom spine(double size_mm = kSpineMm);

/// With titanium pedicle screws in L2 to L4, two steel rods through their heads, and a titanium plate on L4 and L5.
/// The left screw in L3 stands out of its pedicle, into the canal, by 2 mm.
Phantom spine_with_screws(double size_mm = kSpineMm);

struct TrueImplant {
  bool is_screw = false;     ///< Otherwise it is a rod.
  std::array<Vec3, 2> ends;  ///< Of a screw, the top of its head and then its tip.
  double diameter_mm = 0;
};

/// The six screws, and then the two rods.
std::vector<TrueImplant> spine_implants(double size_mm = kSpineMm);

}  // namespace conestream
