#include <fmt/core.h>

#include <memory>

#include "tools/commands/subcommands.hpp"
#include "transport/zmq/keys.hpp"

namespace conestream {

void add_keygen(Command program) {
  Command command = program.subcommand("keygen", "Make a CURVE key pair for a service or a sender");
  const auto name = std::make_shared<std::filesystem::path>();
  command.option("NAME", name.get(), "Writes NAME.key, to hand out, and NAME.key_secret, to keep").required();
  command.on_run([name] {
    const KeyFiles files = make_key_files(*name);
    fmt::print("public: {}\nsecret: {}\n", files.public_file.string(), files.secret_file.string());
  });
}

}  // namespace conestream
