#include "cpu/pictures/painter.hpp"

#include <tbb/blocked_range2d.h>
#include <tbb/parallel_for.h>

#include "stages/pictures/maximum_intensity.hpp"
#include "stages/pictures/slices.hpp"
#include "stages/pictures/volume_rendering.hpp"

namespace conestream::cpu {

template <class Picture, class Pixel>
void paint(const Picture& picture, Image<Pixel>& image) {
  // Neighbouring rays read the same voxels, so a small patch finds them in the cache.
  constexpr int kPatchSide = 16;
  const auto paint_patch = [&](const tbb::blocked_range2d<int>& patch) {
    for (int row = patch.rows().begin(); row < patch.rows().end(); ++row) {
      for (int column = patch.cols().begin(); column < patch.cols().end(); ++column) {
        image.at(column, row) = picture(column, row);
      }
    }
  };
  tbb::parallel_for(tbb::blocked_range2d<int>(0, image.rows, kPatchSide, 0, image.columns, kPatchSide), paint_patch,
                    tbb::simple_partitioner());
}

template void paint(const ValueSlice&, Image<float>&);
template void paint(const MaskSlice&, Image<std::uint8_t>&);
template void paint(const MaximumIntensity&, Image<float>&);
template void paint(const ShadedSurface&, Image<std::uint8_t>&);
template void paint(const ObliqueSlice&, Image<float>&);
template void paint(const ObliqueMaskSlice&, Image<std::uint8_t>&);
template void paint(const BrickMaxima&, Image<float>&);
template void paint(const VolumeRendering&, Image<Rgb>&);

}  // namespace conestream::cpu
