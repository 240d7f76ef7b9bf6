#include "core/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <mutex>
#include <string>

#include "core/log_sink.hpp"

namespace conestream::logging {
namespace {

spdlog::logger& logger() {
  static const auto instance = [] {
    auto made = spdlog::stderr_color_mt("conestream");
    made->set_pattern("%^%v%$");
    made->flush_on(spdlog::level::info);
    std::static_pointer_cast<spdlog::sinks::stderr_color_sink_mt>(made->sinks()[0])->set_color(spdlog::level::info, "");
    return made;
  }();
  return *instance;
}

std::mutex sink_mutex;
std::shared_ptr<const Sink> sink;

std::shared_ptr<const Sink> current_sink() {
  const std::scoped_lock lock(sink_mutex);
  return sink;
}

}  // namespace

void redirect(Sink to) {
  auto next = std::make_shared<const Sink>(std::move(to));
  const std::scoped_lock lock(sink_mutex);
  sink.swap(next);
}

void write(Level level, std::string_view line) {
  // Lines quote names from files and the wire, which must neither steer the terminal nor forge another line.
  std::string text(line);
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  if (const auto redirected = current_sink()) return (*redirected)(level, text);
  switch (level) {
    case Level::info:
      return logger().info("{}", text);
    case Level::warning:
      return logger().warn("warning: {}", text);
    case Level::error:
      return logger().error("error: {}", text);
  }
}

void show_times() { logger().set_pattern("%Y-%m-%d %T.%e %^%v%$"); }

}  // namespace conestream::logging
