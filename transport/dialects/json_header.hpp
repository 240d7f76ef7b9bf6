#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/frame.hpp"

namespace conestream {

constexpr std::size_t kMaxHeaderBytes = 64 << 10;

/// One part of a message, and what keeps it alive.
struct WirePart {
  std::shared_ptr<const void> data;
  std::size_t size = 0;
  std::uint64_t connection = 0;  ///< Counts the connections of the socket that it came over.
  int descriptor = -1;           ///< The one that this connection had.

  std::string_view bytes() const { return {static_cast<const char*>(data.get()), size}; }
};

/// The JSON object in a message's first part. Null counts as absent. A wrong value is an InputError that names its key.
class JsonHeader {
 public:
  explicit JsonHeader(std::string_view text);

  bool has(std::string_view key) const { return find(key) != nullptr; }
  bool is_null(std::string_view key) const;  ///< For the rare key where null differs from absent.
  JsonHeader object(std::string_view key) const;
  std::string text(std::string_view key) const;
  std::optional<std::string> optional_text(std::string_view key) const;
  std::optional<std::string> first_text_of_list(std::string_view key) const;  ///< Nothing for any other value.
  std::optional<double> optional_number(std::string_view key) const;
  std::int64_t whole_number(std::string_view key, std::int64_t most) const;

  /// Never throws. An empty string counts as absent.
  std::optional<std::string> any_as_text(std::string_view key) const;
  std::map<std::string, std::string> all_as_text() const;

  /// The numbers of a list, or of a list of lists of one length. Never throws: any other value gives none.
  std::vector<double> numbers(std::string_view key) const;

  /// These read Array-1.0's keys. The frame shares the second part's bytes if they are aligned.
  PixelType pixel_type() const;
  bool is_big_endian() const;
  Frame layout(PixelType type, std::span<const WirePart> parts) const;  ///< Without its pixels.
  Frame pixels(PixelType type, std::span<const WirePart> parts) const;

 private:
  explicit JsonHeader(std::shared_ptr<const nlohmann::json> json) : json_(std::move(json)) {}

  const nlohmann::json* find(std::string_view key) const;

  std::shared_ptr<const nlohmann::json> json_;
};

}  // namespace conestream
