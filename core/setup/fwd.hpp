#pragma once

// For headers that only pass settings on. What includes them is then not rebuilt when a setting is added.

namespace conestream {

enum class Values;
struct BeamSettings;
struct Corrections;
struct Detector;
struct Filter;
struct FlatField;
struct Geometry;
struct GpuSettings;
struct RefineSettings;
struct Setup;
struct VolumeSettings;

}  // namespace conestream
