#include "service/monitor/upright.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr int kLargestFrameSide = 640;

template <class T>
struct FramePixels {
  int columns = 0, rows = 0;
  std::span<const T> pixels;

  float at(int column, int row) const { return pixels[static_cast<std::size_t>(row) * columns + column]; }
};

}  // namespace

WorldAxes::WorldAxes(const Grid& grid) : order_(grid) {
  for (int axis = 0; axis < 3; ++axis) {
    const Vec3 step = order_.grid().step[axis];
    if (step[axis] < 0.9999 * norm(step)) {
      throw InputError("the volume does not lie along the world's axes, so it cannot be shown");
    }
    voxel_mm_[axis] = step[axis];
    first_mm_[axis] = order_.grid().origin[axis];
  }
}

Image<float> frame_picture(const LatestFrame& latest) {
  const Frame& frame = latest.frame;
  const int stride = (std::max(frame.columns, frame.rows) - 1) / kLargestFrameSide + 1;
  Image<float> picture = frame.visit([&]<class T>(std::span<const T> pixels) {
    return WorldAxes::reoriented(FramePixels<T>{frame.columns, frame.rows, pixels}, latest.orientation, stride);
  });
  if (latest.values == Values::intensity) {
    for (float& value : picture.pixels) value = value > 0 ? -std::log(value) : NAN;
  }
  return picture;
}

}  // namespace conestream
