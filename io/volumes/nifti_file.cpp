// ITK's NIfTI class turns NaN into 0, pads a cut-off file with zeros and overlooks a full disk. So the library under
// it handles the header, and the voxels are read here.

#include <nifti1_io.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>

#include "core/error.hpp"
#include "io/files/file.hpp"
#include "io/files/gzip.hpp"
#include "io/volumes/volume_formats.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

/// In the order of PixelType.
constexpr std::array kDataTypes{DT_UINT8, DT_INT8, DT_UINT16, DT_INT16, DT_UINT32, DT_INT32, DT_FLOAT32, DT_FLOAT64};

/// NIfTI's world is RAS. The change is its own inverse.
Vec3 between_lps_and_ras(Vec3 a) { return {-a.x, -a.y, a.z}; }

class NiftiReader {
 public:
  explicit NiftiReader(const fs::path& path) : path_(path), file_(path) {
    nifti_1_header header{};
    file_.read(&header, sizeof header);
    if (std::memcmp(header.magic, "n+1", 4) != 0) throw InputError("{} is not a NIfTI-1 file", path.string());
    nifti_set_debug_level(0);
    image_.reset(nifti_convert_nhdr2nim(header, nullptr));
    if (!image_) throw InputError("{} has a damaged NIfTI header", path.string());
  }

  Grid grid() const {
    const mat44& matrix = image_->sform_code > 0 ? image_->sto_xyz : image_->qto_xyz;
    const double mm = image_->xyz_units == NIFTI_UNITS_METER ? 1e3 : image_->xyz_units == NIFTI_UNITS_MICRON ? 1e-3 : 1;
    const auto column = [&](int index) {
      const Vec3 stated = mm * Vec3{matrix.m[0][index], matrix.m[1][index], matrix.m[2][index]};
      return image_->sform_code > 0 || image_->qform_code > 0 ? between_lps_and_ras(stated) : stated;
    };
    const auto side = [&](int axis) { return axis <= image_->ndim ? image_->dim[axis] : 1; };
    const Grid grid{{side(1), side(2), side(3)}, column(3), {column(0), column(1), column(2)}};
    check_file_grid(path_, grid);
    if (grid.voxel_count() != image_->nvox) throw InputError("{} has more than three dimensions", path_.string());
    return grid;
  }

  Volume volume() {
    const auto* known = std::ranges::find(kDataTypes, image_->datatype);
    if (known == kDataTypes.end()) {
      throw InputError("{} has {} voxels: save it as float32, or as integers of up to 32 bits", path_.string(),
                       nifti_datatype_string(image_->datatype));
    }
    Volume stored = Volume::zeros(grid(), static_cast<PixelType>(known - kDataTypes.begin()));
    file_.skip_to(std::max<std::ptrdiff_t>(image_->iname_offset, sizeof(nifti_1_header) + 4));
    file_.read(stored.data.get(), stored.bytes());
    file_.verify();
    if (image_->byteorder != nifti_short_order() && image_->swapsize > 1) {
      nifti_swap_Nbytes(image_->nvox, image_->swapsize, stored.data.get());
    }
    if (image_->scl_slope == 0 || (image_->scl_slope == 1 && image_->scl_inter == 0)) return stored;
    return size_of(stored.type) <= 2 || stored.type == PixelType::float32 ? scaled<float>(stored)
                                                                          : scaled<double>(stored);
  }

 private:
  template <class Real>
  Volume scaled(const Volume& stored) const {
    Volume volume = Volume::zeros(stored.grid, pixel_type_of(Real{}));
    const double slope = image_->scl_slope, intercept = image_->scl_inter;
    visit_pixel_type(stored.type, [&]<class T>(T) {
      const std::size_t area = stored.grid.offset(0, 0, 1);
      tbb::parallel_for(std::size_t{0}, stored.grid.voxel_count(), area, [&](std::size_t first) {
        std::ranges::transform(stored.voxels<T>().subspan(first, area), &volume.voxels<Real>()[first],
                               [=](T value) { return static_cast<Real>(slope * value + intercept); });
      });
    });
    return volume;
  }

  fs::path path_;
  UnpackingReader file_;
  std::unique_ptr<nifti_image, void (*)(nifti_image*)> image_{nullptr, nifti_image_free};
};

nifti_1_header header_for(const Volume& volume) {
  const Grid& grid = volume.grid;
  nifti_1_header header{};
  header.sizeof_hdr = sizeof header;
  std::memcpy(header.magic, "n+1", 4);
  header.vox_offset = sizeof header + 4;
  header.datatype = static_cast<short>(kDataTypes.at(static_cast<int>(volume.type)));
  header.bitpix = static_cast<short>(8 * size_of(volume.type));
  header.scl_slope = 1;
  header.xyzt_units = NIFTI_UNITS_MM;
  std::ranges::fill(header.dim, 1);
  header.dim[0] = 3;
  std::ranges::copy(grid.size, header.dim + 1);

  mat44 matrix{};
  const std::array rows{header.srow_x, header.srow_y, header.srow_z};
  for (int column = 0; column < 4; ++column) {
    const Vec3 ras = between_lps_and_ras(column < 3 ? grid.step.at(column) : grid.origin);
    for (int row = 0; row < 3; ++row) rows.at(row)[column] = matrix.m[row][column] = static_cast<float>(ras[row]);
  }
  header.sform_code = header.qform_code = NIFTI_XFORM_SCANNER_ANAT;
  nifti_mat44_to_quatern(matrix, &header.quatern_b, &header.quatern_c, &header.quatern_d, &header.qoffset_x,
                         &header.qoffset_y, &header.qoffset_z, &header.pixdim[1], &header.pixdim[2], &header.pixdim[3],
                         &header.pixdim[0]);
  return header;
}

}  // namespace

Grid read_nifti_grid(const fs::path& path) { return NiftiReader(path).grid(); }
Volume read_nifti(const fs::path& path) { return NiftiReader(path).volume(); }

void write_nifti(const fs::path& path, const Volume& volume) {
  const nifti_1_header header = header_for(volume);
  std::string head(reinterpret_cast<const char*>(&header), sizeof header);
  head.resize(static_cast<std::size_t>(header.vox_offset));
  const std::string_view voxels(static_cast<const char*>(volume.data.get()), volume.bytes());

  std::ofstream file(path, std::ios::binary);
  if (extension_of(path).ends_with(".gz")) {
    write_gzip(file, {head, voxels});
  } else {
    file << head << voxels;
  }
  file.close();
  if (!file) throw Error("could not write {}: {}", path.filename().string(), system_cause());
}

}  // namespace conestream
