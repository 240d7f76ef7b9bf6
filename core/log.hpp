#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

/// Lines on standard error, from any thread. Standard output is for results.
namespace conestream::logging {

enum class Level { info, warning, error };

void write(Level level, std::string_view line);

/// Starts every later line with the time, as a service's log should.
void show_times();

template <class... Args>
void info(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::info, fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::warning, fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::error, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace conestream::logging
