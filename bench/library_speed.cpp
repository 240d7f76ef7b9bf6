// library_speed CONFIG FRAMES.raw cpu|cuda REPEATS
// The C++ half of library_speed.py. Prints each measure's name and its times in milliseconds, after one to warm up.
#include <chrono>
#include <conestream/conestream.hpp>
#include <fstream>
#include <iostream>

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

void measure_all(const Config& config, const std::vector<FrameView>& frames, Processor processor, int repeats) {
  Session stored(config, processor, Pace::stored), live(config, processor);
  measure("reconstruct", repeats, [&] { stored.reconstruct(frames); });
  for (const bool copies : {true, false}) {
    measure(copies ? "push" : "lend", repeats, [&] {
      live.begin();
      for (int view = 0; view < config.views(); ++view)
        copies ? live.push(view, frames[view]) : live.lend(view, frames[view]);
      live.finish();
    });
  }
  const Result result = stored.reconstruct(frames);
  const auto [i, j, k] = result.grid().size;
  measure("grow", repeats, [&] { result.grow({.seeds = {{i / 2, j / 2, k / 2}}, .lower = -500}); });
}

}  // namespace

int main(int count, char** words) try {
  if (count != 5) throw std::invalid_argument("usage: library_speed CONFIG FRAMES.raw cpu|cuda REPEATS");
  const Config config = Config::from_file(words[1]);
  const std::size_t frame_pixels = static_cast<std::size_t>(config.columns()) * config.rows();
  std::vector<std::uint16_t> pixels(config.views() * frame_pixels);
  if (!std::ifstream(words[2], std::ios::binary).read(reinterpret_cast<char*>(pixels.data()), 2 * std::ssize(pixels))) {
    throw std::invalid_argument("the frames could not be read");
  }
  std::vector<FrameView> frames(config.views());
  for (int view = 0; view < config.views(); ++view)
    frames[view] = {&pixels[view * frame_pixels], config.columns(), config.rows()};
  measure_all(config, frames, words[3] == std::string("cuda") ? Processor::cuda : Processor::cpu, std::stoi(words[4]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
