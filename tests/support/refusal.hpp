#pragma once

#include <gmock/gmock.h>

#include "core/error.hpp"

namespace conestream::test {

/// Matches a callable that throws an InputError whose message has every one of `parts`.
template <class... Parts>
auto is_refused_with(const Parts&... parts) {
  return ::testing::ThrowsMessage<InputError>(::testing::AllOf(::testing::HasSubstr(parts)...));
}

}  // namespace conestream::test
