#include "transport/dialects/dectris.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <sstream>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/support/text.hpp"
#include "io/files/atomic_file.hpp"
#include "transport/dialects/blank_pixels.hpp"
#include "transport/dialects/dectris_array.hpp"

namespace conestream {
namespace {

constexpr std::uint64_t kSelfDescribedTag = 55799;
constexpr std::string_view kStartFile = ".dectris-start";

/// What the dialect needs of a Setup.
struct Layout {
  std::string protocol;
  std::uint64_t columns = 0, rows = 0, views = 0;
  std::shared_ptr<const PixelTables> tables;
};

struct Rotation {
  double start_deg = 0, increment_deg = 0;
};

struct DectrisSeries {
  std::string name, unique_id;
  std::optional<std::uint64_t> images;  ///< Unknown if its start was missed.
  std::optional<Rotation> rotation;
  std::string doubt;
  std::string start;                  ///< The message, until the first image shows which channel counts.
  std::optional<BlankPixels> blanks;  ///< From the first image on, unless they make the series fail.
  const Layout* layout = nullptr;     ///< From the first image on.
  bool announced = false, ended = false;
};

Cbor content_of(std::string_view bytes) {
  const Cbor message(bytes);
  return message.tag() == kSelfDescribedTag ? message.content() : message;
}

DectrisSeries series_of(const Cbor& message) {
  const std::optional<Cbor> unique_id = message.find("series_unique_id");
  return {fmt::format("series-{}", message["series_id"].whole_number()),
          std::string(unique_id ? unique_id->text() : "")};
}

void read_goniometer(const Cbor& goniometer, DectrisSeries& series) {
  for (const Cbor& axis : goniometer.values()) {
    const std::optional<Cbor> increment = axis.find("increment");
    if (!increment || increment->number() == 0) continue;
    if (series.rotation) throw InputError("more than one axis of the goniometer turns");
    series.rotation = Rotation{axis["start"].number(), increment->number()};
    if (std::abs(series.rotation->increment_deg) > 360) throw InputError("the goniometer's increment is over a turn");
  }
}

DectrisSeries series_begun_by(std::string_view start) {
  const Cbor message = content_of(start);
  DectrisSeries series = series_of(message);
  series.images = message["number_of_images"].whole_number();
  series.start = start;
  try {
    if (const std::optional<Cbor> goniometer = message.find("goniometer")) read_goniometer(*goniometer, series);
  } catch (const InputError& error) {
    series.rotation.reset();
    series.doubt = fmt::format("the series' angles are unknown: {}", error.what());
  }
  return series;
}

/// Empty if the start has no mask, as by default. Simulators send a few zero bytes in its place.
Image<std::uint8_t> pixel_mask(const Cbor& start, std::string_view channel, const Layout& layout) {
  const std::optional<Cbor> masks = start.find("pixel_mask"), given = masks ? masks->find(channel) : std::nullopt;
  if (!given) return {};
  if (!DectrisArray::is_one(*given) && given->bytes().find_first_not_of('\0') == std::string_view::npos) return {};
  const DectrisArray array(*given);
  if (array.columns() != layout.columns || array.rows() != layout.rows) {
    throw InputError("pixel_mask has {} columns and {} rows, unlike the images", array.columns(), array.rows());
  }
  const Frame flags = array.unpacked();
  Image<std::uint8_t> mask(flags.columns, flags.rows);
  flags.visit([&](auto all) { std::ranges::transform(all, mask.pixels.begin(), [](auto each) { return each != 0; }); });
  return mask;
}

BlankPixels blanks_stated_by(std::string_view start, std::string_view channel, const Layout& layout) {
  if (start.empty()) return {layout.tables, {}, INFINITY};
  const Cbor message = content_of(start);
  const std::optional<Cbor> saturation = message.find("saturation_value");
  return {layout.tables, pixel_mask(message, channel, layout), saturation ? saturation->number() : INFINITY};
}

class Dectris : public Dialect {
 public:
  Dectris(const DialectSettings& settings, const std::vector<Setup>& setups, MessageSink sink)
      : state_folder_(settings.state_folder), sink_(std::move(sink)) {
    for (const Setup& setup : setups) {
      Layout& layout = layouts_.emplace_back();
      layout.protocol = setup.protocol;
      layout.columns = setup.detector.columns;
      layout.rows = setup.detector.rows;
      layout.views = setup.geometry.views();
      layout.tables = std::make_shared<PixelTables>(setup.detector, WaterCurve{});
    }
  }

  void decode(std::span<const WirePart> parts) override {
    if (parts.size() != 1) throw InputError("Stream V2 has messages of one part: is the stream's format 'cbor'?");
    const Cbor message = content_of(parts.front().bytes());
    const std::string_view type = message["type"].text();
    if (type == "start") return start(parts.front().bytes());
    if (type == "image") return image(message);
    if (type != "end") throw InputError("the 'type' {} is unknown", in_quotes(type));
    const DectrisSeries series = series_of(message);
    series_.ended |= is_current(series);
    sink_(EndMessage{series.name});
  }

  /// The start is not sent again. If it was not stored, the angles of the frames so far show how the axis turns.
  void resume(std::span<const FrameMessage> held) override {
    const FrameMessage &first = held.front(), &last = held.back();
    if (std::optional<DectrisSeries> stored = stored_series(); stored && stored->name == first.scan) {
      series_ = std::move(*stored);
      series_.announced = true;
      return;
    }
    logging::warning("the start of '{}' was not stored, so its pixel_mask and saturation_value are unknown",
                     first.scan);
    if (first.angle_deg && first.index == last.index) return;
    series_ = {.name = first.scan, .announced = true};
    if (!first.angle_deg || !last.angle_deg) return;
    const double increment_deg = (*last.angle_deg - *first.angle_deg) / (last.index - first.index);
    series_.rotation = Rotation{*first.angle_deg - first.index * increment_deg, increment_deg};
  }

 private:
  bool is_current(const DectrisSeries& other) const {
    return other.name == series_.name && (series_.unique_id.empty() || other.unique_id == series_.unique_id);
  }

  /// The service is told at the first image, which shows what the start does not.
  void start(std::string_view message) {
    DectrisSeries series = series_begun_by(message);
    if (is_current(series) && series_.images && !series_.ended) return;
    follow(std::move(series));
    try {
      if (!state_folder_.empty()) write_text_file(state_folder_ / kStartFile, message);
    } catch (const std::exception& error) {
      logging::warning("the start of '{}' cannot be stored for a restart: {}", series_.name, error.what());
    }
  }

  std::optional<DectrisSeries> stored_series() const {
    if (state_folder_.empty()) return std::nullopt;
    std::ostringstream message;
    message << std::ifstream(state_folder_ / kStartFile, std::ios::binary).rdbuf();
    try {
      return series_begun_by(message.view());
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  void follow(DectrisSeries series) {
    if (series_.announced) sink_(EndMessage{series_.name});
    series_ = std::move(series);
  }

  void image(const Cbor& message) {
    DectrisSeries series = series_of(message);
    const int view = static_cast<int>(std::min<std::uint64_t>(message["image_id"].whole_number(), INT_MAX));
    const std::string_view channel = message["data"].first_key();
    const DectrisArray array(message["data"][channel]);
    const Layout& layout = layout_for(array.columns(), array.rows());
    FrameMessage projection{.scan = series.name, .index = view, .frame = array.unpacked()};
    if (!is_current(series)) {
      series.doubt = "the series' start was missed, and with it any goniometer's angles";
      follow(std::move(series));
    }
    if (!series_.layout) take_first_image(projection.frame, channel, layout);
    if (series_.blanks && series_.layout == &layout) projection.frame = series_.blanks->filled(projection.frame);
    if (series_.rotation) projection.angle_deg = series_.rotation->start_deg + view * series_.rotation->increment_deg;
    sink_(projection);
  }

  /// Blanks that cannot be filled in the first image will be in the others too. The series then fails, and its journal
  /// keeps the frames as they came. A later image with such blanks is rejected alone.
  void take_first_image(const Frame& first, std::string_view channel, const Layout& layout) {
    series_.layout = &layout;
    std::string doubt = doubt_about(layout);
    try {
      series_.blanks = blanks_stated_by(std::exchange(series_.start, {}), channel, layout);
      if (!series_.announced) series_.blanks->filled(first);
    } catch (const InputError& error) {
      series_.blanks.reset();
      if (doubt.empty()) doubt = error.what();
    }
    if (std::exchange(series_.announced, true)) return;
    if (!doubt.empty()) logging::warning("scan '{}' will fail: {}", series_.name, doubt);
    sink_(StartMessage{.scan = series_.name, .protocol = layout.protocol, .doubt = doubt});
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

  std::string doubt_about(const Layout& layout) const {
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
    return "";
  }

  std::filesystem::path state_folder_;
  std::vector<Layout> layouts_;
  MessageSink sink_;
  DectrisSeries series_;
};

}  // namespace

std::unique_ptr<Dialect> dectris_dialect(const DialectSettings& settings, const std::vector<Setup>& setups,
                                         MessageSink sink) {
  return std::make_unique<Dectris>(settings, setups, std::move(sink));
}

}  // namespace conestream
