#include "tools/subcommands.hpp"

namespace conestream {

void add_segment(Command) {}

}  // namespace conestream
