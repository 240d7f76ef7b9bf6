#include "core/support/version.hpp"

namespace conestream {

std::string_view version() { return CONESTREAM_VERSION; }

}  // namespace conestream
