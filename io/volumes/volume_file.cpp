#include "io/volumes/volume_file.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"
#include "io/volumes/volume_formats.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

bool is_nifti(const fs::path& path) { return extension_of(path).starts_with(".nii"); }

void require_volume_extension(const fs::path& path) {
  if (has_volume_extension(path)) return;
  throw InputError("{}: a volume's name ends in .nii, .nii.gz, .nrrd, .nhdr, .mha or .mhd", path.string());
}

}  // namespace

bool has_volume_extension(const fs::path& path) {
  constexpr std::array<std::string_view, 6> kExtensions{".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"};
  return std::ranges::count(kExtensions, extension_of(path)) > 0;
}

void check_file_grid(const fs::path& path, const Grid& grid) {
  if (std::ranges::min(grid.size) < 1 || std::ranges::max(grid.size) > kMaxFileSide) {
    throw InputError("{} has {}x{}x{} voxels, and a side must have 1 to {}", path.string(), grid.size[0], grid.size[1],
                     grid.size[2], kMaxFileSide);
  }
  if (!std::isnormal(dot(grid.step[0], cross(grid.step[1], grid.step[2]))) || !std::isfinite(norm(grid.origin))) {
    throw InputError("{} states a spacing, direction or origin that is zero or not finite", path.string());
  }
}

Grid read_grid(const fs::path& path) {
  require_file(path);
  require_volume_extension(path);
  return is_nifti(path) ? read_nifti_grid(path) : read_itk_grid(path);
}

Volume read_volume(const fs::path& path) {
  require_file(path);
  require_volume_extension(path);
  return is_nifti(path) ? read_nifti(path) : read_itk(path);
}

void check_volume_path(const fs::path& path) {
  require_volume_extension(path);
  if (!is_nifti(path) && path.extension() != extension_of(path)) {
    throw InputError("{}: write the extension in lower case", path.string());
  }
  check_writable(path);
}

void write_volume(const fs::path& path, const Volume& volume) {
  if (volume.location != Location::host) throw Error("the volume for {} is not in host memory", path.string());
  check_volume_path(path);
  check_file_grid(path, volume.grid);
  write_atomically(path, [&](const fs::path& staged) { (is_nifti(path) ? write_nifti : write_itk)(staged, volume); });
}

}  // namespace conestream
