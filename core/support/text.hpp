#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace conestream {

/// These change ASCII letters alone, whatever the locale.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

/// Without white space at either end. No-break spaces, which come with pasted text, count as white space.
std::string_view trimmed(std::string_view text);

/// The pieces between any of the separators, empty ones left out.
std::vector<std::string_view> words_of(std::string_view text, std::string_view separators);

/// Every line, without its line feed.
std::vector<std::string_view> lines_of(std::string_view text);

/// A finite decimal number that fills the text, whatever the locale. Leading zeros do not make it octal.
std::optional<double> parse_number(std::string_view text);

/// Users' text in quotes for a message, cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace conestream
