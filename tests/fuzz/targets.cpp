#include "tests/fuzz/targets.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace conestream::fuzz {

std::vector<std::string_view> split(std::string_view input, std::string_view separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = input.find(separator); end != std::string_view::npos; end = input.find(separator)) {
    pieces.push_back(input.substr(0, end));
    input.remove_prefix(end + separator.size());
  }
  pieces.push_back(input);
  return pieces;
}

WirePart copy_of(std::string_view bytes) {
  const std::shared_ptr<char[]> copy(new char[bytes.size()]);
  std::ranges::copy(bytes, copy.get());
  return {copy, bytes.size()};
}

std::vector<WirePart> parts_of(std::string_view message) {
  std::vector<WirePart> parts;
  for (const std::string_view part : split(message, kBetweenParts)) parts.push_back(copy_of(part));
  return parts;
}

void touch(const Frame& frame) {
  frame.visit([]<class T>(std::span<const T> pixels) {
    for (const volatile T& pixel : pixels) [[maybe_unused]]
      const T value = pixel;
  });
}

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "not true: %s\n", what);
  std::abort();
}

}  // namespace conestream::fuzz
