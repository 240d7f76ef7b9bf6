// Projection, backprojection and FDK as plain functions of arrays, for iterations of your own. It needs C++17.
//
//     conestream::ScanOperators operators(conestream::Config::from_file("scanner.yaml"));
//     std::vector<float> volume(operators.grid().voxel_count()), views(operators.pixel_count());
//     operators.project(volume, views);
//     operators.fdk(views, volume);
//
// Errors and threads are as in <conestream/conestream.hpp>. Calls on one object take turns.
#pragma once

#include <conestream/conestream.hpp>
#include <optional>
#include <vector>

namespace conestream {

namespace detail {
struct OperatorsState;
}

/// Floats in the caller's memory, with no gaps. It owns nothing.
template <class Float>
struct FloatsView {
  Float* values = nullptr;
  std::size_t count = 0;
  bool is_on_gpu = false;

  FloatsView(Float* first, std::size_t size, bool on_gpu = false) : values(first), count(size), is_on_gpu(on_gpu) {}

  /// From a std::vector, or the like.
  template <class Container, class = decltype(std::declval<Container&>().data())>
  FloatsView(Container& floats) : FloatsView(floats.data(), floats.size()) {}
};

/// Where the source and the detector stood for one view, in the scanner's coordinates.
struct ViewPose {
  Point source_mm{};
  Point center_mm{};                      ///< The middle of the pixel grid.
  Point column_step_mm{}, row_step_mm{};  ///< From a pixel to the next in its row, and to the next in its column.
};

/// A volume is attenuation per mm, with I the fastest index. Projections are line integrals, by view, row and column.
/// They hold the views that `views` names, in that order, or else all.
///
/// Arrays on the GPU are used where they lie, once all earlier work on that GPU is done. Every call returns when its
/// own work is.
class CONESTREAM_API ScanOperators {
 public:
  using Views = std::optional<std::vector<int>>;

  /// For the configuration's poses, detector, volume, filter and first GPU. The detector is not binned.
  explicit ScanOperators(const Config& config, Processor processor = Processor::automatic);

  /// For any poses and any grid, both in the scanner's coordinates.
  ScanOperators(const std::vector<ViewPose>& poses, int columns, int rows, const VoxelGrid& grid,
                Processor processor = Processor::automatic, int gpu = 0);

  ScanOperators(ScanOperators&&) noexcept;
  ScanOperators& operator=(ScanOperators&&) noexcept;
  ~ScanOperators();

  /// Either `cpu` or `cuda`.
  Processor processor() const;

  int columns() const;
  int rows() const;
  std::vector<ViewPose> poses() const;
  /// Of all the views.
  std::size_t pixel_count() const;
  /// In the scanner's coordinates, whatever the patient's position.
  VoxelGrid grid() const;

  /// Sets the projections, by Joseph's method.
  void project(FloatsView<const float> volume, FloatsView<float> projections, const Views& views = {});

  /// Sets the volume to project()'s transpose of the projections. That holds where they are smooth over a voxel.
  void backproject(FloatsView<const float> projections, FloatsView<float> volume, const Views& views = {});

  /// Sets the volume to the reconstruction. It is linear in the projections: nothing is corrected, extended or masked.
  /// It needs an orbit that a Session takes, and a grid along the scanner's axes.
  void fdk(FloatsView<const float> projections, FloatsView<float> volume, const Views& views = {});

 private:
  std::unique_ptr<detail::OperatorsState> state_;
};

}  // namespace conestream
