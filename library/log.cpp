#include "core/log_sink.hpp"
#include "core/support/version.hpp"
#include "library/boundary.hpp"

namespace conestream {
namespace {

static_assert(static_cast<LogLevel>(logging::Level::error) == LogLevel::error);

// The program's lines go to standard error, but a library must not print unasked.
[[maybe_unused]] const bool kStartsSilent = (set_log_handler({}), true);

}  // namespace

void set_log_handler(std::function<void(LogLevel, const std::string&)> handler) {
  logging::redirect([handler = std::move(handler)](logging::Level level, const std::string& line) {
    if (handler) handler(static_cast<LogLevel>(level), line);
  });
}

std::string library_version() { return std::string(version()); }

}  // namespace conestream
