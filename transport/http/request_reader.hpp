#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "transport/api/exchange.hpp"

namespace conestream {

/// Parses one HTTP request from bytes as they arrive, in bounded memory.
class RequestReader {
 public:
  static constexpr std::size_t kLargestHead = 32 << 10, kLargestBody = 64 << 10;

  RequestReader();
  ~RequestReader();

  /// Returns a refusal if the request is malformed or too large. Bytes after its end are dropped.
  std::optional<ApiReply> add(std::string_view bytes);

  /// The head is the request line and the headers.
  bool has_head() const;
  bool is_whole() const;

  /// These two need the head. A header that was not sent is empty, and the request's path begins with a slash.
  std::string header(const char* name) const;
  ApiRequest request() const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace conestream
