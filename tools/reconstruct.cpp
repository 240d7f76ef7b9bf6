#include "tools/subcommands.hpp"

namespace conestream {

void add_reconstruct(Command) {}

}  // namespace conestream
