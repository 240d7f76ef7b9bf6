#include "tools/subcommands.hpp"

namespace conestream {

void add_bench(Command program) { add_bench_grow(program.subcommand("bench", "Time the standard workloads")); }

}  // namespace conestream
