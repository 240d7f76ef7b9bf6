#include "tools/subcommands.hpp"

namespace conestream {

void add_send(Command) {}

}  // namespace conestream
