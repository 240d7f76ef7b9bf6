#include <cstring>

#include "gpu/pictures/painter.hpp"
#include "gpu/runtime.cuh"
#include "stages/pictures/maximum_intensity.hpp"
#include "stages/pictures/slices.hpp"
#include "stages/pictures/volume_rendering.hpp"

namespace conestream::gpu {
namespace {

/// A warp is a patch of 8 by 4 pixels, whose rays stay close in memory from any side.
constexpr int kBlockColumns = 8, kBlockRows = 16;

/// Room for the usual pictures from the start, because freeing a smaller buffer would wait for every stream.
constexpr std::size_t kUsualBytes = std::size_t{1024} * 1024 * sizeof(float);

template <class Picture, class Pixel>
__global__ void paint_pixels(Picture picture, int columns, int rows, Pixel* pixels) {
  const int column = blockIdx.x * kBlockColumns + threadIdx.x, row = blockIdx.y * kBlockRows + threadIdx.y;
  if (column < columns && row < rows) pixels[static_cast<std::size_t>(row) * columns + column] = picture(column, row);
}

}  // namespace

struct Painter::State {
  Stream stream{Stream::Priority::urgent};
  DeviceArray<std::byte> pixels{kUsualBytes};
  PinnedArray<std::byte> host_pixels{kUsualBytes};
};

Painter::Painter() {
  const OnDevice on(kFirstGpu);
  state_ = std::make_unique<State>();
}

Painter::~Painter() = default;

template <class Picture, class Pixel>
void Painter::paint(const Picture& picture, Image<Pixel>& image) {
  const OnDevice on(kFirstGpu);
  auto& [stream, pixels, host_pixels] = *state_;
  const std::size_t bytes = image.pixels.size() * sizeof(Pixel);
  host_pixels.reserve(bytes);
  pixels.reserve(bytes);
  const dim3 blocks(blocks_for(image.columns, kBlockColumns), blocks_for(image.rows, kBlockRows));
  paint_pixels<<<blocks, dim3(kBlockColumns, kBlockRows), 0, stream>>>(picture, image.columns, image.rows,
                                                                       reinterpret_cast<Pixel*>(pixels.data()));
  check_launch();
  copy(host_pixels.data(), pixels.data(), bytes, stream);
  stream.synchronize();
  std::memcpy(image.pixels.data(), host_pixels.data(), bytes);
}

template void Painter::paint(const ValueSlice&, Image<float>&);
template void Painter::paint(const MaskSlice&, Image<std::uint8_t>&);
template void Painter::paint(const MaximumIntensity&, Image<float>&);
template void Painter::paint(const ShadedSurface&, Image<std::uint8_t>&);
template void Painter::paint(const ObliqueSlice&, Image<float>&);
template void Painter::paint(const ObliqueMaskSlice&, Image<std::uint8_t>&);
template void Painter::paint(const BrickMaxima&, Image<float>&);
template void Painter::paint(const VolumeRendering&, Image<Rgb>&);

}  // namespace conestream::gpu
