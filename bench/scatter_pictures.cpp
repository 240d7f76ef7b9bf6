// scatter_pictures FOLDER cpu|cuda rough|fine REPEATS
// The C++ half of scatter.py. Reads scan.txt and body.raw in the folder, and writes scatter.raw there. Prints the
// pictures' columns and rows, and then each run's milliseconds by the clock and of all threads together.
#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "pipeline/refine/scatter_estimator.hpp"

namespace {

using namespace conestream;

template <class T>
T read(std::istream& text) {
  T value{};
  if (!(text >> value)) throw std::invalid_argument("scan.txt is missing or cut short");
  return value;
}

Vec3 read_vector(std::istream& text) { return {read<double>(text), read<double>(text), read<double>(text)}; }

Volume read_body(std::istream& text, const std::filesystem::path& file) {
  const std::array size{read<int>(text), read<int>(text), read<int>(text)};
  const Vec3 voxel_mm = read_vector(text), center = read_vector(text);
  Volume body = Volume::zeros(Grid::centered(size, voxel_mm, center), PixelType::float32);
  const auto bytes = static_cast<std::streamsize>(body.bytes());
  if (!std::ifstream(file, std::ios::binary).read(static_cast<char*>(body.data.get()), bytes)) {
    throw std::invalid_argument("body.raw is missing or cut short");
  }
  return body;
}

}  // namespace

int main(int count, char** words) try {
  if (count != 5) throw std::invalid_argument("usage: scatter_pictures FOLDER cpu|cuda rough|fine REPEATS");
  const std::filesystem::path folder = words[1];
  std::ifstream text(folder / "scan.txt");
  const Volume body = read_body(text, folder / "body.raw");
  BeamSettings beam;
  beam.spectrum.resize(read<int>(text));
  for (SpectrumLine& line : beam.spectrum) line = {read<double>(text), read<double>(text)};
  const Spectrum spectrum(beam);
  const int columns = read<int>(text), rows = read<int>(text);
  std::vector<ScatterView> views(read<int>(text));
  for (ScatterView& view : views) {
    view = {{read_vector(text), read_vector(text), read_vector(text), read_vector(text)}, &spectrum};
  }

  ScatterEstimator estimator(choose_backend(words[2]), 0);
  const auto effort =
      words[3] == std::string("rough") ? ScatterEstimator::Effort::rough : ScatterEstimator::Effort::fine;
  for (int run = 0; run < std::stoi(words[4]); ++run) {
    const auto start = std::chrono::steady_clock::now();
    const std::clock_t busy = std::clock();
    const ProjectionStack pictures = estimator.estimate(body, views, columns, rows, effort);
    const std::chrono::duration<double, std::milli> wall = std::chrono::steady_clock::now() - start;
    if (run == 0) std::cout << pictures.columns << ' ' << pictures.rows << '\n';
    std::cout << wall.count() << ' ' << 1e3 * static_cast<double>(std::clock() - busy) / CLOCKS_PER_SEC << '\n';
    std::ofstream(folder / "scatter.raw", std::ios::binary)
        .write(static_cast<const char*>(pictures.data.get()), static_cast<std::streamsize>(pictures.bytes()));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
