#include "transport/dialects/adzmq.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "stages/frames/frame_check.hpp"
#include "transport/dialects/area_detector_codecs.hpp"
#include "transport/dialects/numbering/numbering.hpp"

namespace conestream {
namespace {

/// ADZMQ prints attributes without escaping them, so a path, a NaN or an 8-bit number makes its header invalid JSON.
/// They come last, and are cut off here.
JsonHeader parse_header(std::string_view text) {
  try {
    return JsonHeader(text);
  } catch (const InputError&) {
    const std::size_t attributes = text.find(R"(, "ndattr":)");
    if (attributes > kMaxHeaderBytes || text.size() > kMaxHeaderBytes) throw;
    return JsonHeader(std::string(text.substr(0, attributes)) + "}");
  }
}

/// Read from the text, for the same reason.
double number_attribute(std::string_view header, const std::string& name) {
  const std::string key = fmt::format(R"("{}":)", name);
  if (const std::size_t at = header.find(key, header.find(R"("ndattr")")); at != std::string_view::npos) {
    const std::string_view rest = header.substr(at + key.size());
    if (const auto number = parse_number(trimmed(rest.substr(0, rest.find_first_of(",}"))))) return *number;
  }
  throw InputError("'ndattr' has no number {}", in_quotes(name));
}

/// Before its release 1.4.0, ADZMQ sent `htype` in a list, and `shape` as columns and then rows.
bool is_old_header(const JsonHeader& header) {
  const std::optional<std::string> listed = header.first_text_of_list("htype");
  if (listed == "array-1.0" || listed == "chunk-1.0") return true;
  if (header.any_as_text("htype") != "array-1.0") throw InputError("'htype' must be array-1.0");
  return false;
}

Frame byte_swapped(Frame frame) {
  const std::shared_ptr<std::byte[]> swapped(new std::byte[frame.bytes()]);
  const auto* bytes = static_cast<const std::byte*>(frame.pixels.get());
  const std::size_t size = size_of(frame.type), end = frame.bytes();
  for (std::size_t at = 0; at < end; at += size) std::reverse_copy(bytes + at, bytes + at + size, swapped.get() + at);
  frame.pixels = swapped;
  return frame;
}

class Adzmq : public Dialect {
 public:
  Adzmq(const DialectSettings& settings, const Setup& setup, MessageSink sink)
      : detector_{.columns = setup.detector.columns, .rows = setup.detector.rows},
        angle_attribute_(settings.angle_attribute),
        numbering_(settings.angle_attribute ? angle_numbering(setup, std::move(sink))
                   : settings.first_frame   ? fixed_numbering(setup, *settings.first_frame, std::move(sink))
                                            : pause_numbering(setup, std::move(sink))) {}

  void decode(std::span<const WirePart> parts) override {
    const JsonHeader header = parse_header(parts.front().bytes());
    CountedFrame counted{.frame = read_frame(header, parts),
                         .time_s = header.optional_number("timeStamp"),
                         .counts_from_one = parts.front().bytes().find(R"("ndattr")") != std::string_view::npos};
    counted.counter = header.whole_number("frame", kMaxCounter);
    if (angle_attribute_) counted.angle_deg = number_attribute(parts.front().bytes(), *angle_attribute_);
    numbering_->add(counted);
  }

  void hear_silence(double seconds) override { numbering_->hear_silence(seconds); }
  void resume(std::span<const FrameMessage> held) override { numbering_->resume(held.back()); }

 private:
  Frame read_frame(const JsonHeader& header, std::span<const WirePart> parts) const {
    const bool is_old = is_old_header(header);
    const std::optional<std::string> codec = header.any_as_text("encoding");
    Frame frame = codec ? header.layout(header.pixel_type(), parts) : header.pixels(header.pixel_type(), parts);
    if (is_old) std::swap(frame.columns, frame.rows);
    check_frame_size(frame, detector_);
    if (codec) {
      const std::shared_ptr<char[]> pixels(new char[frame.bytes()]);
      unpack_area_detector(*codec, parts[1].bytes(), size_of(frame.type), {pixels.get(), frame.bytes()});
      frame.pixels = pixels;
    }
    return header.is_big_endian() ? byte_swapped(frame) : frame;
  }

  Detector detector_;
  std::optional<std::string> angle_attribute_;
  std::unique_ptr<Numbering> numbering_;
};

}  // namespace

std::unique_ptr<Dialect> adzmq_dialect(const DialectSettings& settings, const Setup& setup, MessageSink sink) {
  return std::make_unique<Adzmq>(settings, setup, std::move(sink));
}

}  // namespace conestream
