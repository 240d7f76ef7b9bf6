#include "tools/subcommands.hpp"

namespace conestream {

void add_calibrate(Command) {}

}  // namespace conestream
