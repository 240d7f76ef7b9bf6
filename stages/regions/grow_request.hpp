#pragma once

#include <span>
#include <vector>

#include "core/region.hpp"

/// Turns a GrowRequest into what the back ends take. Each function throws an InputError that names what is wrong.
namespace conestream {

/// Checks what does not depend on the volume, so that it can be called before a long read.
void check_request(const GrowRequest& request);

/// The part of the volume to search.
Box search_box(const GrowRequest& request, const Grid& grid);

/// Both kinds of seed as voxels in the box.
std::vector<Index3> seed_voxels(const GrowRequest& request, const Grid& grid, const Box& box);

/// The same of the rivals, none of which may be one of the `seeds`. Those outside the box take no part.
std::vector<Index3> rival_voxels(const GrowRequest& request, const Grid& grid, const Box& box,
                                 std::span<const Index3> seeds);

/// The range to grow in, which holds the value of each seed.
ValueRange search_range(const GrowRequest& request, std::span<const Index3> seeds, std::span<const double> values);

/// A rival outside the range could win nothing, and its bone would silently join the region.
void check_rival_values(ValueRange range, std::span<const Index3> rivals, std::span<const double> values);

}  // namespace conestream
