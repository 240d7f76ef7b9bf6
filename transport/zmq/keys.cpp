#include "transport/zmq/keys.hpp"

#include <fcntl.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/files/file.hpp"
#include "transport/sockets/descriptor.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kKeyCharacters = 40, kKeyBytes = 32;

void write_new_file(const fs::path& path, std::string_view text, mode_t mode) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.number() < 0) throw InputError("cannot make {}: {}", path.string(), system_cause());
  if (write(file.number(), text.data(), text.size()) == std::ssize(text) && fsync(file.number()) == 0) return;
  const std::string cause = system_cause();
  fs::remove(path);
  throw Error("cannot write {}: {}", path.string(), cause);
}

/// From a line such as: public-key = "..."
std::string read_key(const fs::path& path, std::string_view name) {
  const std::string text = read_text_file(path);
  for (const std::string_view line : lines_of(text)) {
    const std::vector<std::string_view> words = words_of(line, "\"'");
    if (words.size() < 2 || !trimmed(words[0]).starts_with(name)) continue;
    std::string key(words[1]);
    std::array<std::uint8_t, kKeyBytes> bytes{};
    const bool printable = std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~'; });
    if (key.size() == kKeyCharacters && printable && zmq_z85_decode(bytes.data(), key.c_str())) return key;
  }
  throw InputError("{} has no valid {}: `conestream keygen` makes key files", path.string(), name);
}

}  // namespace

KeyFiles make_key_files(const fs::path& name) {
  if (!name.has_filename()) throw InputError("{} is a folder: add a name for the keys", name.string());
  KeyFiles files{name.string() + ".key", name.string() + ".key_secret"};
  if (fs::exists(files.public_file)) throw InputError("cannot make {}: it exists", files.public_file.string());
  std::array<char, kKeyCharacters + 1> public_key{}, secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) throw Error("this ZeroMQ was built without CURVE");
  const std::string shared = fmt::format("metadata\ncurve\n    public-key = \"{}\"\n", public_key.data());
  write_new_file(files.secret_file, fmt::format("{}    secret-key = \"{}\"\n", shared, secret_key.data()), 0600);
  write_new_file(files.public_file, shared, 0644);
  return files;
}

KeyPair read_key_pair(const fs::path& secret_file) {
  KeyPair pair{.secret_key = read_key(secret_file, "secret-key")};
  if ((fs::status(secret_file).permissions() & fs::perms::others_all) != fs::perms::none) {
    throw InputError("everyone may read the secret key in {0}: run chmod 600 {0}", secret_file.string());
  }
  std::array<char, kKeyCharacters + 1> public_key{};
  zmq_curve_public(public_key.data(), pair.secret_key.c_str());
  pair.public_key = public_key.data();
  return pair;
}

std::string read_public_key(const fs::path& file) { return read_key(file, "public-key"); }

std::vector<std::string> read_public_keys(const fs::path& path) {
  if (!fs::is_directory(path)) return {read_public_key(path)};
  std::vector<std::string> keys;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (extension_of(entry.path()) == ".key") keys.push_back(read_public_key(entry.path()));
  }
  if (keys.empty()) throw InputError("{} has no .key file", path.string());
  return keys;
}

}  // namespace conestream
