#include "io/volumes/stl_file.hpp"

#include <bit>
#include <fstream>

#include "core/error.hpp"
#include "core/surface.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"

namespace conestream {
namespace {

static_assert(std::endian::native == std::endian::little, "STL is little-endian");

/// The format has no place for a coordinate system. 3D Slicer looks for one in this text.
constexpr char kHeader[80] = "conestream region in millimetres. SPACE=LPS";

/// 5 GB. A surface with more is that of noise, and would only fill the disk.
constexpr std::uint32_t kMostTriangles = 100'000'000;

struct [[gnu::packed]] Facet {
  float normal_and_corners[4][3];
  std::uint16_t unused;
};

Facet facet_of(const Triangle& triangle) {
  const auto& [a, b, c] = triangle;
  const std::array<Vec3, 4> vectors{normalized(cross(b - a, c - a)), a, b, c};
  Facet facet{};
  for (int n = 0; n < 4; ++n) {
    for (int axis = 0; axis < 3; ++axis) facet.normal_and_corners[n][axis] = static_cast<float>(vectors[n][axis]);
  }
  return facet;
}

template <class T>
void put(std::ostream& file, const T& value) {
  file.write(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

void check_stl_path(const std::filesystem::path& path) {
  if (extension_of(path) != ".stl") throw InputError("{}: a surface's name ends in .stl", path.string());
  check_writable(path);
}

std::uint32_t write_stl(const std::filesystem::path& path, const Volume& mask) {
  check_stl_path(path);
  std::uint32_t count = 0;
  trace_surface(mask, [&](const Triangle&) {
    if (++count > kMostTriangles) {
      throw InputError("the surface has over {} triangles: the range probably cuts through noise", kMostTriangles);
    }
  });
  write_atomically(path, [&](const std::filesystem::path& staged) {
    std::ofstream file(staged, std::ios::binary);
    put(file, kHeader);
    put(file, count);
    trace_surface(mask, [&](const Triangle& triangle) { put(file, facet_of(triangle)); });
    file.close();
    if (!file) throw Error("cannot write {}: {}", path.string(), system_cause());
  });
  return count;
}

}  // namespace conestream
