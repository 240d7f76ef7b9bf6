#pragma once

#include <conestream/conestream.hpp>

#include "core/error.hpp"
#include "core/setup.hpp"
#include "pipeline/backend_choice.hpp"

/// Between the public types and those of the other folders.
namespace conestream::detail {

struct ConfigState {
  Setup setup;
};

struct Access {
  template <class Handle, class State>
  static Handle make(State state) {
    Handle handle;
    handle.state_ = std::move(state);
    return handle;
  }

  static const Setup& setup_of(const Config& config) { return config.state_->setup; }
  static const ResultState& state_of(const Result& result) { return *result.state_; }
  static Config config_of(Setup setup) {
    return make<Config>(std::make_shared<ConfigState>(ConfigState{std::move(setup)}));
  }
};

/// Runs `work`, and turns its errors into the standard ones, since the library does not export their types.
template <class Work>
decltype(auto) with_public_errors(const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw std::invalid_argument(error.what());
  } catch (const Error& error) {
    throw std::runtime_error(error.what());
  }
}

/// Runs `work`, and says of its bad input which of the caller's frames it was.
template <class Work>
decltype(auto) naming(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError("{}: {}", subject, error.what());
  }
}

/// For work whose every error is the file system's.
template <class Work>
void with_file_errors(const Work& work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    throw FileError(error.what());
  }
}

constexpr Vec3 to_vec3(const Point& point) { return {point[0], point[1], point[2]}; }
constexpr Point to_point(Vec3 point) { return {point.x, point.y, point.z}; }

inline VoxelGrid to_voxel_grid(const Grid& grid) {
  return {grid.size, to_point(grid.origin), {to_point(grid.step[0]), to_point(grid.step[1]), to_point(grid.step[2])}};
}

inline Grid to_grid(const VoxelGrid& grid) {
  const auto& [size, origin, step] = grid;
  return {size, to_vec3(origin), {to_vec3(step[0]), to_vec3(step[1]), to_vec3(step[2])}};
}

inline BackendKind backend_for(Processor processor) {
  return choose_backend(processor == Processor::cpu ? "cpu" : processor == Processor::cuda ? "cuda" : "auto");
}

inline Slice to_slice(Image<float> image) { return {image.columns, image.rows, std::move(image.pixels)}; }

constexpr PixelType to_pixel_type(SampleType type) { return static_cast<PixelType>(type); }
static_assert(to_pixel_type(SampleType::float64) == PixelType::float64);

}  // namespace conestream::detail
