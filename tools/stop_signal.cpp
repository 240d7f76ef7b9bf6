#include "tools/stop_signal.hpp"

#include <atomic>
#include <csignal>

namespace conestream {
namespace {

std::atomic<bool> requested = false;

}  // namespace

void catch_stop_signals() {
  struct sigaction action = {};
  action.sa_handler = [](int) { requested = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
  action.sa_flags |= SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
  // A closed log pipe or a file size limit is a failed write, and no reason to lose a scan.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

bool stop_requested() { return requested; }

}  // namespace conestream
