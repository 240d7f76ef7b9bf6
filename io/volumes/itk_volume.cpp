#include <itkMetaImageIO.h>
#include <itkNrrdImageIO.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <sstream>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/files/file.hpp"
#include "io/files/file_part.hpp"
#include "io/volumes/volume_formats.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

/// Both libraries keep state in globals.
std::mutex itk_mutex;

bool is_meta_image(const fs::path& path) { return extension_of(path).starts_with(".mh"); }

/// MetaIO tells of missing or undecodable voxels on std::cerr, and then reports success.
class CapturedComplaints {
 public:
  CapturedComplaints() = default;
  CapturedComplaints(const CapturedComplaints&) = delete;
  CapturedComplaints& operator=(const CapturedComplaints&) = delete;
  ~CapturedComplaints() { std::cerr.rdbuf(original_); }

  bool any() const { return !text_.view().empty(); }

 private:
  std::stringbuf text_;
  std::streambuf* original_ = std::cerr.rdbuf(&text_);
};

itk::ImageIOBase::Pointer image_io_for(const fs::path& path) {
  itk::ImageIOBase::Pointer io;
  if (is_meta_image(path)) {
    const auto meta = itk::MetaImageIO::New();
    meta->SetDoublePrecision(17);
    io = meta;
  } else {
    io = itk::NrrdImageIO::New();
  }
  io->SetFileName(path.string());
  return io;
}

itk::IOComponentEnum component_of(PixelType type) {
  return visit_pixel_type(type, []<class T>(T) { return itk::ImageIOBase::MapPixelType<T>::CType; });
}

/// ITK's last line is the root cause.
std::string cause_of(const itk::ExceptionObject& error) {
  const std::vector<std::string_view> lines = words_of(error.GetDescription(), "\n");
  return lines.empty() ? "" : std::string(lines.back());
}

void select_everything(itk::ImageIOBase& io) {
  itk::ImageIORegion region(io.GetNumberOfDimensions());
  for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis) region.SetSize(axis, io.GetDimensions(axis));
  io.SetIORegion(region);
}

/// ITK passes over the unit in a NRRD header.
double millimetres_per_unit(const fs::path& path) {
  constexpr std::string_view kField = "space units:";
  const std::map<std::string_view, double> known{{"nm", 1e-6},      {"um", 1e-3}, {"µm", 1e-3}, {"micron", 1e-3},
                                                 {"microns", 1e-3}, {"mm", 1},    {"cm", 10},   {"m", 1e3}};
  std::ifstream header(path);
  for (std::string line; !is_meta_image(path) && std::getline(header, line) && !trimmed(line).empty();) {
    if (!line.starts_with(kField)) continue;
    const auto units = words_of(std::string_view(line).substr(kField.size()), " \"\r");
    if (units.empty()) break;
    if (known.contains(units[0]) && std::ranges::count(units, units[0]) == std::ssize(units)) return known.at(units[0]);
    throw InputError("{} has {}: give one unit, such as mm or um", path.string(), in_quotes(trimmed(line)));
  }
  return 1;
}

Grid grid_of(const itk::ImageIOBase& io, const fs::path& path) {
  Grid grid{.size = {1, 1, 1}};
  std::array<double, 3> origin{};
  const double unit = millimetres_per_unit(path);
  for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis) {
    if (axis >= 3) {
      if (io.GetDimensions(axis) == 1) continue;
      throw InputError("{} has more than three dimensions", path.string());
    }
    std::vector<double> direction = io.GetDirection(axis);
    direction.resize(3);
    grid.size.at(axis) = static_cast<int>(std::min<std::size_t>(io.GetDimensions(axis), INT_MAX));
    grid.step.at(axis) = unit * io.GetSpacing(axis) * Vec3{direction[0], direction[1], direction[2]};
    origin.at(axis) = unit * io.GetOrigin(axis);
  }
  grid.origin = {origin[0], origin[1], origin[2]};
  check_file_grid(path, grid);
  return grid;
}

PixelType type_of(const itk::ImageIOBase& io, const fs::path& path) {
  if (io.GetNumberOfComponents() != 1) {
    throw InputError("{} has {} values a voxel, not one", path.string(), io.GetNumberOfComponents());
  }
  for (int index = 0; index <= static_cast<int>(PixelType::float64); ++index) {
    if (component_of(static_cast<PixelType>(index)) == io.GetComponentType()) return static_cast<PixelType>(index);
  }
  throw InputError("{} has {} voxels: save it as float32, or as integers of up to 32 bits", path.string(),
                   itk::ImageIOBase::GetComponentTypeAsString(io.GetComponentType()));
}

template <class Function>
auto with_header(const fs::path& path, Function function) {
  const std::scoped_lock lock(itk_mutex);
  try {
    const itk::ImageIOBase::Pointer io = image_io_for(path);
    io->ReadImageInformation();
    return function(*io);
  } catch (const itk::ExceptionObject& error) {
    throw InputError("{} is cut off or damaged: {}", path.string(), cause_of(error));
  }
}

}  // namespace

Grid read_itk_grid(const fs::path& path) {
  return with_header(path, [&](const itk::ImageIOBase& io) { return grid_of(io, path); });
}

Volume read_itk(const fs::path& path) {
  return with_header(path, [&](itk::ImageIOBase& io) {
    Volume volume = Volume::zeros(grid_of(io, path), type_of(io, path));
    claim_pages(volume.data.get(), volume.bytes(), path);
    select_everything(io);
    const CapturedComplaints complaints;
    io.Read(volume.data.get());
    if (is_meta_image(path) && complaints.any()) throw InputError("{} is cut off or damaged", path.string());
    return volume;
  });
}

void write_itk(const fs::path& path, const Volume& volume) {
  const std::scoped_lock lock(itk_mutex);
  const itk::ImageIOBase::Pointer io = image_io_for(path);
  io->SetNumberOfDimensions(3);
  io->SetPixelType(itk::IOPixelEnum::SCALAR);
  io->SetComponentType(component_of(volume.type));
  for (int axis = 0; axis < 3; ++axis) {
    const Vec3 step = volume.grid.step.at(axis), direction = normalized(step);
    io->SetDimensions(axis, volume.grid.size.at(axis));
    io->SetSpacing(axis, norm(step));
    io->SetOrigin(axis, volume.grid.origin[axis]);
    io->SetDirection(axis, std::vector{direction.x, direction.y, direction.z});
  }
  select_everything(*io);
  errno = 0;
  try {
    io->Write(volume.data.get());
  } catch (const itk::ExceptionObject& error) {
    throw Error("could not write {}: {}", path.filename().string(), cause_of(error));
  }
  // Neither library checks every write.
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO) {
    throw Error("could not write {}: {}", path.filename().string(), system_cause());
  }
}

}  // namespace conestream
