#include "tools/subcommands.hpp"

namespace conestream {

void add_bench_grow(Command) {}

}  // namespace conestream
