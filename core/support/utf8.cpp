#include "core/support/utf8.hpp"

#include <iconv.h>

#include <string>

namespace conestream {

bool is_utf8(std::string_view text) {
  std::string from(text), to(sizeof(wchar_t) * text.size(), '\0');
  char *in = from.data(), *out = to.data();
  std::size_t in_left = from.size(), out_left = to.size();
  iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
  iconv(decoder, &in, &in_left, &out, &out_left);
  iconv_close(decoder);
  return in_left == 0;
}

std::string_view utf8_prefix(std::string_view text, std::size_t most_bytes) {
  const auto continues_a_character = [&](std::size_t at) { return at < text.size() && (text[at] & 0xC0) == 0x80; };
  while (most_bytes > 0 && continues_a_character(most_bytes)) --most_bytes;
  return text.substr(0, most_bytes);
}

}  // namespace conestream
