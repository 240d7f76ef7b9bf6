#include "service/message_log.hpp"

#include <bit>

#include "core/log.hpp"
#include "service/archive/scan_name.hpp"

namespace conestream {
namespace {

constexpr std::size_t kRejectionsListed = 10;

}  // namespace

void MessageLog::reject(const std::string& cause) {
  rejections_ = {rejections_.count + 1, cause};
  ++tally_.rejected;
  if (tally_.rejected <= kRejectionsListed) {
    tally_.rejections.push_back(cause);
    logging::warning("rejected {}", cause);
  } else if (std::has_single_bit(tally_.rejected)) {  // A flood must not fill the disk with log.
    logging::warning("rejected {} messages so far, the last being {}", tally_.rejected, cause);
  }
  monitor_.update([&](ServiceState& state) {
    ++state.rejected_messages;
    state.fresh_rejection = cause;
  });
}

void MessageLog::reject_strays(std::vector<FrameMessage>& strays) {
  for (const FrameMessage& stray : strays) reject(label_of(stray) + "this view has arrived before, with other pixels");
  strays.clear();
}

void MessageLog::count_repeat() {
  ++tally_.repeated;
  monitor_.update([](ServiceState& state) { ++state.repeated_messages; });
}

void MessageLog::begin_scan() {
  tally_ = {.before_start = tally_.total()};
  monitor_.update([](ServiceState& state) { state.fresh_rejection.clear(); });
}

std::string label_of(const FrameMessage& message) {
  return fmt::format("frame {} of scan '{}': ", message.index, message.scan.substr(0, kMaxScanNameBytes));
}

}  // namespace conestream
