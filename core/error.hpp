#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace conestream {

/// A failure of the machine or the program. The command ends with status 1.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

/// Something that the user gave is wrong, and the message says what. The command ends with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace conestream
