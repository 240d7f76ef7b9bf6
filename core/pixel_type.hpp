#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace conestream {

enum class PixelType { uint8, int8, uint16, int16, uint32, int32, float32, float64 };

/// Calls `function` with a zero of the C++ type that `type` names.
template <class Function>
constexpr decltype(auto) visit_pixel_type(PixelType type, Function&& function) {
  switch (type) {
    case PixelType::uint8:
      return function(std::uint8_t{});
    case PixelType::int8:
      return function(std::int8_t{});
    case PixelType::uint16:
      return function(std::uint16_t{});
    case PixelType::int16:
      return function(std::int16_t{});
    case PixelType::uint32:
      return function(std::uint32_t{});
    case PixelType::int32:
      return function(std::int32_t{});
    case PixelType::float32:
      return function(float{});
    case PixelType::float64:
      break;
  }
  return function(double{});
}

constexpr PixelType pixel_type_of(std::uint8_t) { return PixelType::uint8; }
constexpr PixelType pixel_type_of(std::int8_t) { return PixelType::int8; }
constexpr PixelType pixel_type_of(std::uint16_t) { return PixelType::uint16; }
constexpr PixelType pixel_type_of(std::int16_t) { return PixelType::int16; }
constexpr PixelType pixel_type_of(std::uint32_t) { return PixelType::uint32; }
constexpr PixelType pixel_type_of(std::int32_t) { return PixelType::int32; }
constexpr PixelType pixel_type_of(float) { return PixelType::float32; }
constexpr PixelType pixel_type_of(double) { return PixelType::float64; }

constexpr std::size_t size_of(PixelType type) {
  return visit_pixel_type(type, [](auto zero) { return sizeof zero; });
}

/// NumPy's name for the type.
constexpr std::string_view name_of(PixelType type) {
  constexpr std::string_view names[] = {"uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"};
  return names[static_cast<int>(type)];
}

}  // namespace conestream
