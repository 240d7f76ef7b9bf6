#include "tools/subcommands.hpp"

namespace conestream {

void add_serve(Command) {}

}  // namespace conestream
