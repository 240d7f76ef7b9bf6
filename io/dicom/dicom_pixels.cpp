#include "io/dicom/dicom_pixels.hpp"

#include <gdcmImage.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfFragments.h>

#include <algorithm>
#include <array>
#include <functional>
#include <mutex>
#include <numeric>

#include "io/dicom/dicom_fragment.hpp"
#include "io/files/file_part.hpp"
#include "io/images/plain_pixels.hpp"

namespace conestream::dicom {
namespace {

namespace fs = std::filesystem;
using gdcm::TransferSyntax;

PixelType integer_type(int bits, bool is_signed) {
  if (bits == 8) return is_signed ? PixelType::int8 : PixelType::uint8;
  if (bits == 16) return is_signed ? PixelType::int16 : PixelType::uint16;
  return is_signed ? PixelType::int32 : PixelType::uint32;
}

/// Every bit that is set in any of the values. Several vectors are gathered at once, so that no load waits for the
/// last.
template <class T>
T bits_in_use(std::span<T> values) {
  std::array<T, 128 / sizeof(T)> lanes{};
  for (; values.size() >= lanes.size(); values = values.subspan(lanes.size())) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] |= values[lane];
  }
  const T in_lanes = std::accumulate(lanes.begin(), lanes.end(), T{}, std::bit_or<T>());
  return std::accumulate(values.begin(), values.end(), in_lanes, std::bit_or<T>());
}

/// The bits above a value may hold an overlay.
void drop_unused_bits(void* pixels, std::size_t count, PixelType type, const PixelCoding& coding) {
  visit_pixel_type(type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      constexpr int kBits = 8 * sizeof(T);
      if (coding.stored_bits >= kBits) return;
      const int above = std::max(kBits - 1 - coding.highest_bit, 0), unused = kBits - coding.stored_bits;
      const std::span values(static_cast<T*>(pixels), count);
      if (std::is_unsigned_v<T> && above == unused) {
        // This is the usual case. The unused bits are nearly always clear, and looking is quicker than writing.
        const auto mask = static_cast<T>((std::uint64_t{1} << coding.stored_bits) - 1);
        if (bits_in_use(values) <= mask) return;
        for (T& value : values) value &= mask;
      } else {
        for (T& value : values) value = static_cast<T>(value << above) >> unused;
      }
    }
  });
}

bool has_sound_fragments(const gdcm::DataElement& pixels, const PixelCoding& coding) {
  const gdcm::SequenceOfFragments* fragments = pixels.GetSequenceOfFragments();
  if (fragments == nullptr) return false;
  const bool is_rle = coding.syntax == TransferSyntax::RLELossless;
  return std::all_of(fragments->Begin(), fragments->End(), [&](const gdcm::Fragment& each) {
    return is_sound_fragment(bytes_of(each), is_rle, {coding.columns, coding.rows, coding.bits});
  });
}

struct DicomImage : gdcm::Image {
  /// Where the compressed pixels are narrower than the file says, they count.
  void take_format_from_fragments() { ComputeLossyFlag(); }
};

Volume decode_pixels(const gdcm::DataElement& pixels, const PixelCoding& coding, int frames, const fs::path& path) {
  const Grid grid{{coding.columns, coding.rows, frames}};
  DicomImage image;
  image.SetNumberOfDimensions(frames > 1 ? 3 : 2);
  for (unsigned axis = 0; axis < image.GetNumberOfDimensions(); ++axis) image.SetDimension(axis, grid.size.at(axis));
  // At any other size, GDCM aborts if it is told that some bits are unused.
  const bool gdcm_drops_unused_bits = coding.bits == 16;
  image.SetPixelFormat(gdcm::PixelFormat(1, coding.bits, gdcm_drops_unused_bits ? coding.stored_bits : coding.bits,
                                         gdcm_drops_unused_bits ? coding.highest_bit : coding.bits - 1,
                                         coding.is_signed ? 1 : 0));
  image.SetPhotometricInterpretation(gdcm::PhotometricInterpretation::MONOCHROME2);
  image.SetTransferSyntax(coding.syntax);
  image.SetNeedByteSwap(coding.syntax == TransferSyntax::ImplicitVRBigEndianPrivateGE);
  image.SetDataElement(pixels);
  if (coding.syntax.IsEncapsulated()) {
    if (!has_sound_fragments(pixels, coding)) throw damaged(path);
    image.take_format_from_fragments();
  } else if (bytes_of(pixels).size() < image.GetBufferLength()) {
    throw damaged(path);
  }
  const gdcm::PixelFormat& format = image.GetPixelFormat();
  Volume stored = Volume::zeros(grid, integer_type(format.GetBitsAllocated(), format.GetPixelRepresentation() == 1));
  if (image.GetBufferLength() != stored.bytes()) throw damaged(path);
  if (!image.GetBuffer(static_cast<char*>(stored.data.get()))) {
    throw InputError("{} is damaged, or compressed in a way that cannot be decoded", path.string());
  }
  if (!gdcm_drops_unused_bits) drop_unused_bits(stored.data.get(), grid.voxel_count(), stored.type, coding);
  return stored;
}

Frame slice_of(const Volume& volume, int index) {
  Frame frame{volume.type, volume.grid.size[0], volume.grid.size[1]};
  frame.pixels = {volume.data, static_cast<const std::byte*>(volume.data.get()) + index * frame.bytes()};
  return frame;
}

std::string read_part(const fs::path& path, FilePart part) {
  std::string bytes(part.length, '\0');
  if (!read_file_part(path, part.offset, bytes.data(), bytes.size())) throw damaged(path);
  return bytes;
}

/// A frame may be cut into several fragments. The table that should say where is often empty, but the marks with
/// which JPEG and JPEG 2000 begin cannot stand within their data.
std::vector<std::vector<FilePart>> fragments_by_frame(const Preface& preface) {
  const std::vector<FilePart>& fragments = preface.pixels.fragments;
  if (preface.frames() == 1) return {fragments};
  const bool has_one_each = std::ssize(fragments) == preface.frames();
  std::vector<std::vector<FilePart>> frames;
  for (const FilePart& fragment : fragments) {
    const std::string start = has_one_each ? "" : read_part(preface.path, {fragment.offset, 4});
    if (has_one_each || frames.empty() || start.starts_with("\xFF\xD8\xFF") || start == "\xFF\x4F\xFF\x51") {
      frames.emplace_back();
    }
    frames.back().push_back(fragment);
  }
  if (std::ssize(frames) == preface.frames()) return frames;
  throw InputError("{} is cut off or damaged: it holds {} of its {} frames", preface.path.string(), frames.size(),
                   preface.frames());
}

Frame read_compressed_frame(const fs::path& path, const PixelCoding& coding, const std::vector<FilePart>& fragments) {
  std::string bytes;
  for (const FilePart& part : fragments) bytes += read_part(path, part);
  gdcm::Fragment whole;
  whole.SetByteValue(bytes.data(), static_cast<std::uint32_t>(bytes.size()));
  const gdcm::SmartPointer<gdcm::SequenceOfFragments> sequence = new gdcm::SequenceOfFragments;
  sequence->AddFragment(whole);
  gdcm::DataElement pixels(Tag(0x7FE0, 0x0010));
  pixels.SetValue(*sequence);
  return slice_of(decode_pixels(pixels, coding, 1, path), 0);
}

std::function<Frame(int)> plain_frame_reader(const Preface& preface, const PixelCoding& coding) {
  const PlainPixels pixels{.path = preface.path,
                           .type = integer_type(coding.bits, coding.is_signed),
                           .columns = coding.columns,
                           .rows = coding.rows,
                           .offset = preface.pixels.plain.offset};
  if (const std::uint64_t held = preface.pixels.plain.length / pixels.frame_bytes();
      std::cmp_less(held, preface.frames())) {
    throw InputError("{} is cut off: it holds {} of its {} frames", preface.path.string(), held, preface.frames());
  }
  return [pixels, coding](int index) {
    return pixels.read(index, pixels.path.native(),
                       [&](void* values, std::size_t count) { drop_unused_bits(values, count, pixels.type, coding); });
  };
}

}  // namespace

PixelCoding::PixelCoding(const gdcm::File& file, const fs::path& path)
    : syntax(file.GetHeader().GetDataSetTransferSyntax()) {
  const auto field = [&](std::uint16_t element) { return unsigned_short_of(file.GetDataSet(), {0x0028, element}); };
  samples = field(0x0002);
  rows = field(0x0010);
  columns = field(0x0011);
  bits = field(0x0100);
  stored_bits = field(0x0101);
  highest_bit = field(0x0102);
  const int representation = field(0x0103);
  is_signed = representation == 1;
  if (columns == 0 || rows == 0 || stored_bits == 0 || stored_bits > bits || highest_bit >= bits ||
      representation > 1) {
    throw damaged(path);
  }
  if (bits != 8 && bits != 16 && bits != 32) {
    throw InputError("{}: pixels must have 8, 16 or 32 bits, not {}", path.string(), bits);
  }
}

Volume read_all_pixels(const fs::path& path, int frames) {
  gdcm::Reader reader;
  reader.SetFileName(path.c_str());
  if (!reader.Read()) throw damaged(path);
  const gdcm::File& file = reader.GetFile();
  return decode_pixels(file.GetDataSet().GetDataElement(Tag(0x7FE0, 0x0010)), PixelCoding(file, path), frames, path);
}

std::function<Frame(int)> frame_reader(const Preface& preface) {
  const PixelCoding coding(*preface.file, preface.path);
  const fs::path path = preface.path;
  if (coding.syntax == TransferSyntax::ImplicitVRLittleEndian ||
      coding.syntax == TransferSyntax::ExplicitVRLittleEndian) {
    return plain_frame_reader(preface, coding);
  }
  if (coding.syntax.IsEncapsulated()) {
    return [path, coding, frames = fragments_by_frame(preface)](int index) {
      return read_compressed_frame(path, coding, frames.at(index));
    };
  }
  if (preface.frames() == 1) return [path](int) { return slice_of(read_all_pixels(path, 1), 0); };
  // The file is read when its first frame is, since a caller may want only its fields.
  struct Whole {
    std::mutex mutex;
    Volume frames;
  };
  return [path, count = preface.frames(), whole = std::make_shared<Whole>()](int index) {
    const std::scoped_lock lock(whole->mutex);
    if (!whole->frames.data) whole->frames = read_all_pixels(path, count);
    return slice_of(whole->frames, index);
  };
}

}  // namespace conestream::dicom
