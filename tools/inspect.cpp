#include "tools/subcommands.hpp"

namespace conestream {

void add_inspect(Command) {}

}  // namespace conestream
