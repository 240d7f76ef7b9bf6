#pragma once

#include <optional>
#include <string_view>

namespace conestream {

/// config/spine.yaml or a file of viewer/, as built into the program, by its path in the source tree.
std::optional<std::string_view> embedded_file(std::string_view path);

}  // namespace conestream
