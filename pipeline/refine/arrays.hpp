#pragma once

#include <span>
#include <vector>

#include "pipeline/operators/operators.hpp"

/// Small operations on volumes and stacks that several parts of refinement share.
namespace conestream {

/// A table in the back end's memory.
Volume uploaded(Operators& operators, std::span<const float> values, Index3 size);
std::vector<float> downloaded(Operators& operators, const Volume& volume);

/// The first and the last slice of each of a grid's columns, as a table by those two and the column.
Volume slices_table(Operators& operators, std::span<const Span> slices, const Grid& grid);

Volume clone(Operators& operators, const Volume& volume);
ProjectionStack zeros_like(Operators& operators, const ProjectionStack& stack);

/// The poses of the same panel, divided into another number of pixels.
std::vector<Pose> poses_for(const ProjectionStack& stack, int columns, int rows);

/// A Gaussian blur, with its deviations in elements. `from` may be `to`. `spare` is of their size, and is overwritten.
void blur(Operators& operators, Elements from, Elements to, Elements spare, Vec3 deviations);

/// Interpolates linearly. Both grids lie along the world's axes. Beyond `from`, its edge repeats.
void resample(Operators& operators, const Volume& from, const Volume& to);

/// The stride of a lattice with about `count` points in an array of this size.
Index3 lattice_stride(Index3 size, int count);

/// The elements on such a lattice.
std::vector<float> samples_of(Operators& operators, Elements elements, int count);

}  // namespace conestream
