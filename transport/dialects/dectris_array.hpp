#pragma once

#include <cstdint>

#include "core/frame.hpp"
#include "transport/dialects/cbor.hpp"

namespace conestream {

/// An image or a pixel mask in a message of Stream V2. What is malformed is an InputError.
class DectrisArray {
 public:
  explicit DectrisArray(const Cbor& array);

  static bool is_one(const Cbor& item);

  std::uint64_t columns() const { return shape_[1].whole_number(); }
  std::uint64_t rows() const { return shape_[0].whole_number(); }

  /// Check the size first, for a small message can claim any.
  Frame unpacked() const;

 private:
  std::vector<Cbor> fields_, shape_;
};

}  // namespace conestream
