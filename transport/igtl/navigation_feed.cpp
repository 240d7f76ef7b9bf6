#include "transport/igtl/navigation_feed.hpp"

#include <utility>

#include "core/log.hpp"
#include "service/monitor/live_preview.hpp"

namespace conestream {
namespace {

constexpr std::chrono::milliseconds kPreviewInterval(500);

}  // namespace

NavigationFeed::NavigationFeed(const IgtlSettings& settings, const ScanMonitor& monitor)
    : server_(settings), monitor_(monitor), previewer_([this](const std::stop_token& stop) { send_previews(stop); }) {}

void NavigationFeed::send_result(const ScanResult& result) {
  const std::scoped_lock lock(order_);
  if (result.is_fit_to_send()) {
    server_.send_volume(result.scan.name, std::string(name_of(result.status())), result.host);
  } else {
    server_.send_failure(result.scan.name);
  }
}

void NavigationFeed::send_previews(const std::stop_token& stop) {
  std::pair<std::uint64_t, int> sent;  // The scan's number, and its views.
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kPreviewInterval)) {
    const std::optional<LiveScan> live = monitor_.state().live;
    if (!live || !server_.wants_preview()) continue;
    const std::pair progress(live->number, live->views_done());
    if (progress == sent) continue;
    try {
      const Volume preview = coarse_live_volume(monitor_, *live, renderer_);
      const std::scoped_lock lock(order_);
      const std::optional<LiveScan> still_live = monitor_.state().live;
      if (!preview.data || !still_live || still_live->number != live->number) continue;
      server_.send_preview(live->name, preview);
      sent = progress;
    } catch (const std::exception& error) {
      logging::error("no preview for OpenIGTLink: {}", error.what());
    }
  }
}

}  // namespace conestream
