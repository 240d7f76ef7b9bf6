#include "transport/dialects/dectris_array.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "transport/dialects/lz4_blocks.hpp"

namespace conestream {
namespace {

constexpr std::uint64_t kArrayTag = 40, kCompressedTag = 56500;
constexpr std::pair<std::uint64_t, PixelType> kTypeTags[] = {
    {64, PixelType::uint8}, {69, PixelType::uint16}, {70, PixelType::uint32}, {85, PixelType::float32}};

void unpack(const Cbor& data, std::span<char> plain) {
  if (data.tag() != kCompressedTag) {
    const std::string_view bytes = data.bytes();
    if (bytes.size() != plain.size()) {
      throw InputError("the image's size takes {} bytes, but it has {}", plain.size(), bytes.size());
    }
    std::ranges::copy(bytes, plain.begin());
    return;
  }
  const std::vector<Cbor> compressed = data.content().elements(3);
  const std::string_view algorithm = compressed[0].text();
  if (algorithm == "lz4") return unpack_lz4(compressed[2].bytes(), plain);
  if (algorithm == "bslz4") return unpack_bslz4(compressed[2].bytes(), compressed[1].whole_number(), plain);
  throw InputError("the compression must be bslz4, lz4 or none, not {}", in_quotes(algorithm));
}

}  // namespace

DectrisArray::DectrisArray(const Cbor& array) {
  if (!is_one(array)) throw InputError("a channel's data must be a row-major array, with the tag 40");
  fields_ = array.content().elements(2);
  shape_ = fields_[0].elements(2);
}

bool DectrisArray::is_one(const Cbor& item) { return item.tag() == kArrayTag; }

Frame DectrisArray::unpacked() const {
  const auto* type =
      std::ranges::find(kTypeTags, fields_[1].tag(), [](const auto& each) { return std::optional(each.first); });
  if (type == std::end(kTypeTags)) throw InputError("pixels must be little-endian uint8, uint16, uint32 or float32");
  Frame frame{type->second, static_cast<int>(columns()), static_cast<int>(rows())};
  const std::shared_ptr<char[]> pixels(new char[frame.bytes()]);
  unpack(fields_[1].content(), {pixels.get(), frame.bytes()});
  frame.pixels = pixels;
  return frame;
}

}  // namespace conestream
