#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/geometry/grid.hpp"
#include "core/geometry/pose.hpp"
#include "core/image.hpp"
#include "core/patient.hpp"

namespace conestream {

enum class Values { intensity, line_integrals };

/// What the panel reads without X-rays and with nothing in the beam. Each image has the detector's size.
struct FlatField {
  Image<float> dark;           ///< Empty means 0.
  Image<float> flat;           ///< Dark level included. Empty until the stream brings one.
  std::optional<double> dose;  ///< The flat's. Without it, a frame's dose says nothing.
};

/// Describes frames as they are delivered.
struct Detector {
  int columns = 0, rows = 0;
  std::array<double, 2> pixel_mm{};
  Values values = Values::intensity;
  FlatField flat_field;
  Image<std::uint8_t> bad_pixels;  ///< Non-zero is bad. Empty means none.
  std::optional<Rectangle> air_region;
  Orientation orientation;  ///< Already folded into the geometry's poses.
  int binning = 1;
};

struct Geometry {
  std::vector<Pose> poses;  ///< One a view, for the pixel grid as delivered.
  /// The angle that the scanner reports at each pose. Empty means the source's own angle about the orbit.
  std::vector<double> angles_deg;
  std::optional<Circle> circle;  ///< What the poses came from, unless from a file.

  int views() const { return static_cast<int>(poses.size()); }
};

Geometry circular_geometry(const Circle& circle, std::vector<double> angles_deg, const Detector& detector);
std::vector<double> even_angles(int views, double first_deg, double step_deg);

struct VolumeSettings {
  Grid grid;                           ///< Along the world's axes.
  std::optional<double> water_per_mm;  ///< Where set, values are Hounsfield units.
  bool mask_outside = true;            ///< Voxels outside the field of view read as air.
};

enum class Window { ram_lak, shepp_logan, cosine, hamming, hann };

struct Filter {
  Window window = Window::hann;
  double cutoff = 1;  ///< Of Nyquist.
};

constexpr int kMaxBeamHardeningTerms = 6;

struct Corrections {
  bool truncation = true;
  bool rings = false;
  std::vector<double> beam_hardening;  ///< The coefficients of p, p^2 and so on. Empty means none.
};

struct GpuSettings {
  std::vector<int> devices{0};              ///< Each takes a slab of the volume.
  std::optional<std::size_t> memory_limit;  ///< In bytes, on each GPU. Without one, it is what is free.
};

/// One scan protocol: all that a configuration file says.
struct Setup {
  std::string protocol;
  Detector detector;
  Geometry geometry;
  VolumeSettings volume;
  Filter filter;
  Corrections corrections;
  double idle_timeout_s = 10;
  GpuSettings gpu;
  std::optional<PatientPosition> patient_position;  ///< Turns outputs only. `volume.grid` stays in the world.
};

}  // namespace conestream
