#pragma once

#include <string_view>
#include <vector>

#include "transport/dialects/json_header.hpp"

/// Each feeds any bytes to one family of decoders. Only an InputError counts as a refusal, and is caught.
namespace conestream::fuzz {

void wire(std::string_view input);
void dialects(std::string_view input);
void journal(std::string_view input);
void tables(std::string_view input);
void replies(std::string_view input);

/// An input holds several messages or records, and each has parts.
constexpr std::string_view kBetweenMessages = "\n==\n", kBetweenParts = "\n--\n";

std::vector<std::string_view> split(std::string_view input, std::string_view separator);

/// In an allocation of just its size, so that a read past its end is seen.
WirePart copy_of(std::string_view bytes);
std::vector<WirePart> parts_of(std::string_view message);

/// Reads every pixel that the frame claims to have.
void touch(const Frame& frame);

/// Aborts, which is what a fuzzer notices.
void require(bool condition, const char* what);

}  // namespace conestream::fuzz
