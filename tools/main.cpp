#include "tools/subcommands.hpp"

int main(int argc, char** argv) {
  using namespace conestream;
  return Command::main(argc, argv, [](Command program) {
    add_demo(program);
    add_serve(program);
    add_send(program);
    add_keygen(program);
    add_reconstruct(program);
    add_segment(program);
    add_calibrate(program);
    add_simulate(program);
    add_inspect(program);
    add_bench(program);
  });
}
