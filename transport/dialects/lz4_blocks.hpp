#pragma once

#include <cstddef>
#include <span>
#include <string_view>

/// The framings of HDF5's lz4 and bitshuffle filters. Each fills `plain` exactly, or throws an InputError.
namespace conestream {

void unpack_lz4(std::string_view packed, std::span<char> plain);
void unpack_bslz4(std::string_view packed, std::size_t element_bytes, std::span<char> plain);

/// As the bitshuffle library writes it: without the filter's header, in blocks of the library's default size.
void unpack_headless_bslz4(std::string_view packed, std::size_t element_bytes, std::span<char> plain);

}  // namespace conestream
