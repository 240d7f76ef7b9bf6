#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "pipeline/finished/renderer.hpp"
#include "service/monitor/scan_monitor.hpp"
#include "transport/igtl/igtl_server.hpp"

namespace conestream {

/// Gives an OpenIGTLink server the service's volumes and masks and, from a thread of its own, previews.
class NavigationFeed {
 public:
  NavigationFeed(const IgtlSettings& settings, const ScanMonitor& monitor);

  int port() const { return server_.port(); }

  /// Neither waits for a client.
  void send_result(const ScanResult& result);
  void send_mask(const std::string& scan_id, const Volume& mask) { server_.send_mask(scan_id, mask); }

 private:
  void send_previews(const std::stop_token& stop);

  IgtlServer server_;
  const ScanMonitor& monitor_;
  Renderer renderer_;
  std::mutex order_;  ///< Keeps a scan's last preview from coming after its result.
  std::jthread previewer_;
};

}  // namespace conestream
