#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace conestream {

/// One item in a CBOR message (RFC 8949), read in place. Whatever is malformed or of another type is an InputError.
/// nlohmann's reader drops tags, which here give the pixels' type, and copies an image byte by byte.
class Cbor {
 public:
  /// Checks the whole message, which must outlive every item of it.
  explicit Cbor(std::string_view message);

  std::uint64_t whole_number() const;
  double number() const;
  std::string_view text() const;
  std::string_view bytes() const;

  std::optional<std::uint64_t> tag() const;
  Cbor content() const;  ///< Of a tag.

  /// An array of exactly this many.
  std::vector<Cbor> elements(std::size_t count) const;

  /// Of a map. Null counts as absent.
  std::vector<Cbor> values() const;
  std::string_view first_key() const;
  std::optional<Cbor> find(std::string_view key) const;
  Cbor operator[](std::string_view key) const;

 private:
  Cbor(std::string_view item, std::string_view name) : item_(item), name_(name) {}

  std::string_view string(int major, const char* expected) const;
  std::vector<Cbor> children(int major, const char* expected) const;
  [[noreturn]] void refuse(std::string_view expected) const;

  std::string_view item_;
  std::string_view name_ = "the message";  ///< The key that it was found under.
};

}  // namespace conestream
