#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// CURVE keys, as 40 characters of Z85, in the certificate files that CZMQ and PyZMQ read too.
namespace conestream {

struct KeyPair {
  std::string public_key, secret_key;
};

struct KeyFiles {
  std::filesystem::path public_file, secret_file;
};

/// Writes NAME.key, and NAME.key_secret for its owner alone. Throws an InputError if either exists.
KeyFiles make_key_files(const std::filesystem::path& name);

/// Throws an InputError if others may read the file.
KeyPair read_key_pair(const std::filesystem::path& secret_file);

std::string read_public_key(const std::filesystem::path& file);

/// From a file, or from every .key file in a folder.
std::vector<std::string> read_public_keys(const std::filesystem::path& path);

}  // namespace conestream
