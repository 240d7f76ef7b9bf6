#include "io/frames/frame_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/dicom/dicom_structure.hpp"
#include "io/files/file.hpp"
#include "io/images/image_file.hpp"
#include "io/volumes/volume_file.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

bool has_extension_among(const fs::path& path, std::string_view extensions) {
  return std::ranges::count(words_of(extensions, " "), extension_of(path)) > 0;
}

struct ForeignFormat {
  std::string_view extensions, name, advice;
};

constexpr std::string_view kExport = "export the frames as TIFF";
constexpr std::string_view kDescribe =
    "describe its pixels with frames.raw_type and frames.offset_bytes, or export TIFF";

constexpr ForeignFormat kForeignFormats[] = {
    {".xim .hnd .hnc", "Varian's projection format", kExport},
    {".his", "the HIS format of Elekta and PerkinElmer", kDescribe},
    {".seq .viv", "Varex's ViVA format", kDescribe},
    {".txrm .xrm .txm", "Zeiss's format", kExport},
    {".edf", "the ESRF's data format", kDescribe},
    {".cbf", "the crystallographic binary format", kExport},
    {".fits .fit .fts", "the FITS format", kExport},
    {".mrc .mrcs", "the MRC format", kDescribe},
    {".dm3 .dm4", "Gatan's format", kExport},
    {".dcimg", "Hamamatsu's format", kExport},
    {".npy", "NumPy's format", kDescribe},
    {".npz", "NumPy's archive format", kExport},
    {".mat", "MATLAB's format", kExport},
    {".bmp", "the BMP format", kExport},
    {".gif", "the GIF format", kExport},
    {".webp", "the WebP format", kExport},
    {".pgm .pnm", "the Netpbm format", kExport},
    {".jp2 .j2k .jpx", "the JPEG 2000 format", kExport},
    {".avi .mp4 .mov .mkv", "a video format", kExport},
    {".zip .7z .rar .tar .tgz .tar.gz .raw.gz .tif.gz .dcm.gz", "a packed format", "unpack it first"},
};

}  // namespace

FrameFormat format_by_name(const fs::path& path) {
  if (has_tiff_extension(path)) return FrameFormat::tiff;
  if (has_extension_among(path, ".png")) return FrameFormat::png;
  if (has_extension_among(path, ".jpg .jpeg")) return FrameFormat::jpeg;
  if (has_volume_extension(path)) return FrameFormat::volume;
  if (has_extension_among(path, ".dcm .ima")) return FrameFormat::dicom;
  if (has_extension_among(path, ".h5 .hdf5 .hdf .nxs .nx .nx5")) return FrameFormat::hdf5;
  return FrameFormat::unknown;
}

FrameFormat format_of(const fs::path& path) {
  if (const FrameFormat named = format_by_name(path); named != FrameFormat::unknown) return named;
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return FrameFormat::unknown;
  std::string start(kDicomPreambleAndMark, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.ends_with("DICM")) return FrameFormat::dicom;
  return start.starts_with("\x89HDF\r\n\x1a\n") ? FrameFormat::hdf5 : FrameFormat::unknown;
}

void refuse_frames_as_configuration(const fs::path& path) {
  if (format_of(path) == FrameFormat::unknown) return;
  throw InputError("{} holds frames, so a configuration must come before it", path.string());
}

std::optional<std::string> why_not_frames(const fs::path& path) {
  if (has_extension_among(path, ".raw .bin")) {
    return fmt::format("{} has no header: state its pixels' type in frames.raw_type", path.string());
  }
  for (const auto& [extensions, name, advice] : kForeignFormats) {
    if (has_extension_among(path, extensions)) {
      return fmt::format("{} is in {}, which is not read: {}", path.string(), name, advice);
    }
  }
  return std::nullopt;
}

}  // namespace conestream
