// library_speed CONFIG FRAMES.raw cpu|cuda REPEATS
// The C++ half of library_speed.py. Prints each measure's name and its times in milliseconds, after one to warm up.
#include <chrono>
#include <conestream/conestream.hpp>
#include <cstring>
#include <fstream>
#include <iostream>

#ifdef CONESTREAM_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace {

using namespace conestream;

void measure(const char* name, int repeats, const std::function<void()>& work) {
  work();
  std::cout << name;
  for (int run = 0; run < repeats; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    std::cout << ' ' << std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::cout << '\n';
}

/// `give` hands one frame to the session.
void measure_live(const char* name, int repeats, Session& live, const std::vector<FrameView>& frames,
                  const std::function<void(int, const FrameView&)>& give) {
  measure(name, repeats, [&] {
    live.begin();
    for (int view = 0; view < std::ssize(frames); ++view) give(view, frames[view]);
    live.finish();
  });
}

std::vector<FrameView> frames_at(const void* pixels, const Config& config) {
  const std::size_t frame_pixels = static_cast<std::size_t>(config.columns()) * config.rows();
  std::vector<FrameView> frames(config.views());
  for (int view = 0; view < config.views(); ++view) {
    frames[view] = {static_cast<const std::uint16_t*>(pixels) + view * frame_pixels, config.columns(), config.rows()};
  }
  return frames;
}

/// The two routes of a frame grabber: it writes into pinned memory, or into the GPU's.
void measure_grabber([[maybe_unused]] const Config& config, [[maybe_unused]] const std::vector<std::uint16_t>& pixels,
                     [[maybe_unused]] Session& live, [[maybe_unused]] int repeats) {
#ifdef CONESTREAM_HAS_CUDA
  const std::size_t bytes = sizeof(std::uint16_t) * pixels.size();
  const std::shared_ptr<void> pinned = live.allocate_frames(bytes);
  std::memcpy(pinned.get(), pixels.data(), bytes);
  measure_live("lend_pinned", repeats, live, frames_at(pinned.get(), config),
               [&](int view, const FrameView& frame) { live.lend(view, frame); });
  void* on_gpu = nullptr;
  if (cudaMalloc(&on_gpu, bytes) != cudaSuccess ||
      cudaMemcpy(on_gpu, pinned.get(), bytes, cudaMemcpyDefault) != cudaSuccess) {
    throw std::runtime_error("the frames could not be put on the GPU");
  }
  measure_live("push_from_gpu", repeats, live, frames_at(on_gpu, config),
               [&](int view, const FrameView& frame) { live.push_from_gpu(view, frame); });
  cudaFree(on_gpu);
#endif
}

void measure_all(const Config& config, const std::vector<std::uint16_t>& pixels, Processor processor, int repeats) {
  const std::vector<FrameView> frames = frames_at(pixels.data(), config);
  Session stored(config, processor, Pace::stored), live(config, processor);
  measure("reconstruct", repeats, [&] { stored.reconstruct(frames); });
  measure_live("push", repeats, live, frames, [&](int view, const FrameView& frame) { live.push(view, frame); });
  measure_live("lend", repeats, live, frames, [&](int view, const FrameView& frame) { live.lend(view, frame); });
  if (processor == Processor::cuda) measure_grabber(config, pixels, live, repeats);
  const Result result = stored.reconstruct(frames);
  const auto [i, j, k] = result.grid().size;
  measure("grow", repeats, [&] { result.grow({.seeds = {{i / 2, j / 2, k / 2}}, .lower = -500}); });
}

}  // namespace

int main(int count, char** words) try {
  if (count != 5) throw std::invalid_argument("usage: library_speed CONFIG FRAMES.raw cpu|cuda REPEATS");
  const Config config = Config::from_file(words[1]);
  std::vector<std::uint16_t> pixels(static_cast<std::size_t>(config.views()) * config.columns() * config.rows());
  if (!std::ifstream(words[2], std::ios::binary).read(reinterpret_cast<char*>(pixels.data()), 2 * std::ssize(pixels))) {
    throw std::invalid_argument("the frames could not be read");
  }
  measure_all(config, pixels, words[3] == std::string("cuda") ? Processor::cuda : Processor::cpu, std::stoi(words[4]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
