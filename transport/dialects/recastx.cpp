#include "transport/dialects/recastx.hpp"

#include <utility>

#include "core/error.hpp"
#include "pipeline/scanner/calibration_set.hpp"
#include "stages/frames/frame_check.hpp"
#include "transport/dialects/numbering/numbering.hpp"

namespace conestream {
namespace {

constexpr FrameKind kKindOfScanIndex[] = {FrameKind::dark, FrameKind::flat, FrameKind::projection};

class Recastx : public Dialect {
 public:
  Recastx(const DialectSettings& settings, const Setup& setup, MessageSink sink)
      : detector_{.columns = setup.detector.columns, .rows = setup.detector.rows},
        numbering_(fixed_numbering(setup, settings.first_frame.value_or(0), sink)),
        sink_(std::move(sink)) {}

  void decode(std::span<const WirePart> parts) override {
    const JsonHeader header(parts.front().bytes()), attributes = header.object("image_attributes");
    const FrameKind kind = kKindOfScanIndex[attributes.whole_number("scan_index", 2)];
    const CountedFrame counted{header.whole_number("frame", kMaxCounter), header.pixels(PixelType::uint16, parts)};
    check_frame_size(counted.frame, detector_);
    if (attributes.any_as_text("image_is_complete") == "false") {
      throw InputError("the camera marks frame {} as incomplete", counted.counter);
    }
    if (kind == FrameKind::projection) {
      numbering_->add(counted);
    } else {
      calibrate(kind, counted);
    }
    last_kind_ = kind;
  }

  void hear_silence(double seconds) override { numbering_->hear_silence(seconds); }

 private:
  /// The darks and flats between two projections are one set.
  void calibrate(FrameKind kind, const CountedFrame& counted) {
    if (last_kind_ == FrameKind::projection) {
      numbering_->hear_silence(kShortestPauseS);
      ++sets_;
    }
    sink_(FrameMessage{.scan = fmt::format("calibration-{}", sets_),
                       .kind = kind,
                       .index = static_cast<int>(counted.counter % kMaxCalibrationFrames),
                       .frame = counted.frame});
  }

  Detector detector_;
  std::unique_ptr<Numbering> numbering_;
  MessageSink sink_;
  FrameKind last_kind_ = FrameKind::projection;
  int sets_ = 0;
};

}  // namespace

std::unique_ptr<Dialect> recastx_dialect(const DialectSettings& settings, const Setup& setup, MessageSink sink) {
  return std::make_unique<Recastx>(settings, setup, std::move(sink));
}

}  // namespace conestream
