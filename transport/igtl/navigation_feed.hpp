#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "pipeline/finished/renderer.hpp"
#include "service/monitor/scan_monitor.hpp"
#include "transport/igtl/igtl_server.hpp"

namespace conestream {

/// Gives an OpenIGTLink server the service's quick volumes and masks and, from a thread of its own, its previews and
/// refined volumes.
class NavigationFeed {
 public:
  NavigationFeed(const IgtlSettings& settings, const ScanMonitor& monitor);

  int port() const { return server_.port(); }

  /// Neither waits for a client.
  void send_result(const ScanResult& result);
  void send_mask(const std::string& scan_id, const Volume& mask) { server_.send_mask(scan_id, mask); }

 private:
  void watch(const std::stop_token& stop);
  void send_preview();
  /// Returns the sequence of the state that it looked at.
  std::uint64_t send_refined();

  IgtlServer server_;
  const ScanMonitor& monitor_;
  Renderer renderer_;
  std::mutex order_;  ///< Keeps a preview or a refined volume from coming after the result that ends its time.
  std::pair<std::uint64_t, int> previewed_;  ///< The scan's number, and its views.
  std::weak_ptr<const RefinedScan> refined_sent_;
  std::jthread watcher_;
};

}  // namespace conestream
