#include "tools/subcommands.hpp"

namespace conestream {

void add_simulate(Command) {}

}  // namespace conestream
