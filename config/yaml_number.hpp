#pragma once

#include <fmt/format.h>

#include <string>

namespace conestream {

/// A number with so many significant digits, as every YAML reader takes it for one.
inline std::string yaml_number_text(double number, int digits) {
  std::string text = fmt::format("{:.{}g}", number + 0.0, digits);  // Adding 0 turns -0 into 0.
  // YAML 1.1 readers take 1e-05 for text, and 1.0e-05 for a number.
  if (const std::size_t at = text.find('e'); at != std::string::npos && text.find('.') > at) text.insert(at, ".0");
  return text;
}

}  // namespace conestream
