#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/geometry/picture_plane.hpp"
#include "stages/pictures/fields.hpp"

namespace conestream {

/// One layer of a grid's own voxels.
struct SlicePlane {
  int axis = 0, index = 0;

  CONESTREAM_HD Index3 voxel(int column, int row) const {
    return axis == 0 ? Index3{index, column, row} : axis == 1 ? Index3{column, index, row} : Index3{column, row, index};
  }
};

struct ValueSlice {
  ValueField field;
  SlicePlane plane;

  CONESTREAM_HD float operator()(int column, int row) const {
    return field.value(*field.voxels.at(plane.voxel(column, row)));
  }
};

struct MaskSlice {
  MaskField mask;
  SlicePlane plane;

  CONESTREAM_HD std::uint8_t operator()(int column, int row) const { return mask.has(plane.voxel(column, row)); }
};

/// A picture's plane in a grid's indices, as layers of samples that are at most a voxel apart.
struct ThickPlane {
  Float3 corner{}, column_step{}, row_step{}, layer_step{};
  int layers = 1;
  SlabMode mode;
  Interpolation interpolation;

  ThickPlane(const PicturePlane& plane, const Grid& grid);

  static double layers_needed(const PicturePlane& plane, const Grid& grid);

  /// The mean or the maximum of a pixel's samples in the box. It is NaN if there are none.
  template <class Field>
  CONESTREAM_HD float pixel(const Field& field, const Box& box, int column, int row) const {
    const Float3 first = moved(moved(corner, column, column_step), row, row_step);
    float sum = 0, highest = -std::numeric_limits<float>::infinity();
    int count = 0;
    for (int layer = 0; layer < layers; ++layer) {
      const Float3 place = moved(first, layer, layer_step);
      if (!is_within(place, box)) continue;
      const float sample = interpolation == Interpolation::linear ? field.linear(place) : field.nearest(place);
      if (std::isnan(sample)) continue;
      sum += sample;
      highest = sample > highest ? sample : highest;
      ++count;
    }
    if (count == 0) return std::numeric_limits<float>::quiet_NaN();
    return mode == SlabMode::mean ? sum / count : highest;
  }

 private:
  CONESTREAM_HD static bool is_within(Float3 place, const Box& box) {
    const auto along = [&](int axis) {
      return place[axis] >= box.first[axis] - 0.5F && place[axis] <= box.last[axis] + 0.5F;
    };
    return along(0) && along(1) && along(2);
  }
};

struct ObliqueSlice {
  ValueField field;
  ThickPlane slab;

  CONESTREAM_HD float operator()(int column, int row) const { return slab.pixel(field, field.box, column, row); }
};

/// From 0 outside the mask to 255 inside it.
struct ObliqueMaskSlice {
  MaskField mask;
  Box box;  ///< The whole volume.
  ThickPlane slab;

  CONESTREAM_HD std::uint8_t operator()(int column, int row) const {
    return to_byte(slab.pixel(mask, box, column, row));
  }
};

}  // namespace conestream
