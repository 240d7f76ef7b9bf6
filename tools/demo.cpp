#include "tools/subcommands.hpp"

namespace conestream {

void add_demo(Command) {}

}  // namespace conestream
