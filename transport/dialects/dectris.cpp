#include "transport/dialects/dectris.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/support/text.hpp"
#include "transport/dialects/cbor.hpp"
#include "transport/dialects/lz4_blocks.hpp"

namespace conestream {
namespace {

constexpr std::uint64_t kSelfDescribedTag = 55799, kArrayTag = 40, kCompressedTag = 56500;
constexpr std::pair<std::uint64_t, PixelType> kTypeTags[] = {
    {64, PixelType::uint8}, {69, PixelType::uint16}, {70, PixelType::uint32}, {85, PixelType::float32}};
constexpr double kMostUnlistedBlanks = 0.001;  // Of the pixels. One gap between modules is more.

/// What the dialect needs of a Setup.
struct Layout {
  std::string protocol;
  std::uint64_t columns = 0, rows = 0, views = 0;
  Image<std::uint8_t> bad_pixels;
};

struct Rotation {
  double start_deg = 0, increment_deg = 0;
};

struct Series {
  std::string name, unique_id;
  std::optional<std::uint64_t> images;  ///< Unknown if its start was missed.
  std::optional<Rotation> rotation;
  std::string doubt;
  bool announced = false, ended = false;
};

Series series_of(const Cbor& message) {
  const std::optional<Cbor> unique_id = message.find("series_unique_id");
  return {fmt::format("series-{}", message["series_id"].whole_number()),
          std::string(unique_id ? unique_id->text() : "")};
}

void read_goniometer(const Cbor& goniometer, Series& series) {
  for (const Cbor& axis : goniometer.values()) {
    const std::optional<Cbor> increment = axis.find("increment");
    if (!increment || increment->number() == 0) continue;
    if (series.rotation) throw InputError("more than one axis of the goniometer turns");
    series.rotation = Rotation{axis["start"].number(), increment->number()};
    if (std::abs(series.rotation->increment_deg) > 360) throw InputError("the goniometer's increment is over a turn");
  }
}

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

/// The detector fills gaps and masked pixels with the type's largest value.
std::size_t unlisted_blanks(const Frame& frame, const Image<std::uint8_t>& bad_pixels) {
  return frame.visit([&]<class T>(std::span<const T> pixels) {
    std::size_t count = 0;
    for (std::size_t at = 0; at < pixels.size(); ++at) {
      count += pixels[at] == std::numeric_limits<T>::max() && (bad_pixels.empty() || bad_pixels.pixels[at] == 0);
    }
    return count;
  });
}

class Dectris : public Dialect {
 public:
  Dectris(const std::vector<Setup>& setups, MessageSink sink) : sink_(std::move(sink)) {
    for (const Setup& setup : setups) {
      Layout& layout = layouts_.emplace_back();
      layout.protocol = setup.protocol;
      layout.columns = setup.detector.columns;
      layout.rows = setup.detector.rows;
      layout.views = setup.geometry.views();
      layout.bad_pixels = setup.detector.bad_pixels;
    }
  }

  void decode(std::span<const WirePart> parts) override {
    if (parts.size() != 1) throw InputError("Stream V2 has messages of one part: is the stream's format 'cbor'?");
    Cbor message(parts.front().bytes());
    if (message.tag() == kSelfDescribedTag) message = message.content();
    const std::string_view type = message["type"].text();
    if (type == "start") return start(message);
    if (type == "image") return image(message);
    if (type != "end") throw InputError("the 'type' {} is unknown", in_quotes(type));
    const Series series = series_of(message);
    series_.ended |= is_current(series);
    sink_(EndMessage{series.name});
  }

  /// The start is not sent again, but the angles of the frames so far show what it said.
  void resume(std::span<const FrameMessage> held) override {
    const FrameMessage &first = held.front(), &last = held.back();
    if (first.angle_deg && first.index == last.index) return;
    series_ = {.name = first.scan, .announced = true};
    if (!first.angle_deg || !last.angle_deg) return;
    const double increment_deg = (*last.angle_deg - *first.angle_deg) / (last.index - first.index);
    series_.rotation = Rotation{*first.angle_deg - first.index * increment_deg, increment_deg};
  }

 private:
  bool is_current(const Series& other) const {
    return other.name == series_.name && (series_.unique_id.empty() || other.unique_id == series_.unique_id);
  }

  /// The service is told at the first image, which shows what the start does not.
  void start(const Cbor& message) {
    Series series = series_of(message);
    if (is_current(series) && series_.images && !series_.ended) return;
    series.images = message["number_of_images"].whole_number();
    try {
      if (const std::optional<Cbor> goniometer = message.find("goniometer")) read_goniometer(*goniometer, series);
    } catch (const InputError& error) {
      series.rotation.reset();
      series.doubt = fmt::format("the series' angles are unknown: {}", error.what());
    }
    follow(std::move(series));
  }

  void follow(Series series) {
    if (series_.announced) sink_(EndMessage{series_.name});
    series_ = std::move(series);
  }

  void image(const Cbor& message) {
    Series series = series_of(message);
    const int view = static_cast<int>(std::min<std::uint64_t>(message["image_id"].whole_number(), INT_MAX));
    const std::vector<Cbor> channels = message["data"].values();
    if (channels.empty()) throw InputError("the image has no channel");
    FrameMessage projection{.scan = series.name, .index = view, .frame = decode_array(channels.front())};
    if (!is_current(series)) {
      series.doubt = "the series' start was missed, and with it any goniometer's angles";
      follow(std::move(series));
    }
    if (!std::exchange(series_.announced, true)) announce(projection.frame);
    if (series_.rotation) projection.angle_deg = series_.rotation->start_deg + view * series_.rotation->increment_deg;
    sink_(projection);
  }

  /// Nothing is allocated for a size that no protocol has, however small the compressed image is.
  Frame decode_array(const Cbor& array) const {
    if (array.tag() != kArrayTag) throw InputError("a channel's data must be a row-major array, with the tag 40");
    const std::vector<Cbor> fields = array.content().elements(2), shape = fields[0].elements(2);
    const Layout& layout = layout_for(shape[1].whole_number(), shape[0].whole_number());
    const auto* type =
        std::ranges::find(kTypeTags, fields[1].tag(), [](const auto& each) { return std::optional(each.first); });
    if (type == std::end(kTypeTags)) throw InputError("pixels must be little-endian uint8, uint16, uint32 or float32");
    Frame frame{type->second, static_cast<int>(layout.columns), static_cast<int>(layout.rows)};
    const std::shared_ptr<char[]> pixels(new char[frame.bytes()]);
    unpack(fields[1].content(), {pixels.get(), frame.bytes()});
    frame.pixels = pixels;
    return frame;
  }

  /// Of the protocols with this size, the first with as many views as the series has images.
  const Layout& layout_for(std::uint64_t columns, std::uint64_t rows) const {
    const Layout* found = nullptr;
    for (const Layout& layout : layouts_) {
      if (layout.columns != columns || layout.rows != rows) continue;
      if (layout.views == series_.images) return layout;
      if (!found) found = &layout;
    }
    if (!found) throw InputError("no protocol has images of {} columns and {} rows", columns, rows);
    return *found;
  }

  std::string doubt_about(const Frame& first, const Layout& layout) const {
    if (!series_.doubt.empty()) return series_.doubt;
    const auto rivals = std::ranges::count_if(layouts_, [&](const Layout& each) {
      return each.columns == layout.columns && each.rows == layout.rows &&
             (each.views == series_.images) == (layout.views == series_.images);
    });
    if (rivals > 1) return "several protocols suit the series equally, and Stream V2 cannot name one";
    if (const auto images = series_.images;
        images && images != layout.views && (images > layout.views || !series_.rotation)) {
      return fmt::format("the series has {} images, but protocol '{}' has {} views", *images, layout.protocol,
                         layout.views);
    }
    const std::size_t blanks = unlisted_blanks(first, layout.bad_pixels);
    if (static_cast<double>(blanks) <= kMostUnlistedBlanks * static_cast<double>(first.pixel_count())) return "";
    return fmt::format("{} pixels are marked as having no data, and detector.bad_pixels does not list them", blanks);
  }

  void announce(const Frame& first) {
    const Layout& layout = layout_for(first.columns, first.rows);
    const StartMessage start{.scan = series_.name, .protocol = layout.protocol, .doubt = doubt_about(first, layout)};
    if (!start.doubt.empty()) logging::warning("scan '{}' will fail: {}", start.scan, start.doubt);
    sink_(start);
  }

  std::vector<Layout> layouts_;
  MessageSink sink_;
  Series series_;
};

}  // namespace

std::unique_ptr<Dialect> dectris_dialect(const std::vector<Setup>& setups, MessageSink sink) {
  return std::make_unique<Dectris>(setups, std::move(sink));
}

}  // namespace conestream
