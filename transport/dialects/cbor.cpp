#include "transport/dialects/cbor.hpp"

#include <bit>
#include <cmath>

#include "core/error.hpp"
#include "transport/dialects/byte_reading.hpp"

namespace conestream {
namespace {

enum Major { whole, negative, byte_string, text_string, array, map, tagged, simple };

constexpr int kHalf = 25, kSingle = 26, kDouble = 27, kIndefinite = 31;
constexpr std::string_view kBreak = "\xff", kNull = "\xf6";
constexpr int kMaxDepth = 64, kMaxItems = 100'000;

struct Head {
  int major = 0, form = 0;
  std::uint64_t value = 0;
};

Head take_head(std::string_view& rest) {
  const auto first = static_cast<std::uint8_t>(take(rest, 1)[0]);
  Head head{first >> 5, first & 31};
  if (head.form < 24) {
    head.value = head.form;
  } else if (head.form <= kDouble) {
    head.value = take_big_endian(rest, 1 << (head.form - 24));
  } else if (head.form != kIndefinite || head.major < byte_string || head.major > map) {
    throw InputError("the message is not CBOR");
  }
  return head;
}

Head head_of(std::string_view item) { return take_head(item); }

std::string_view take_item(std::string_view& rest, int& items, int depth = 0) {
  if (depth > kMaxDepth) throw InputError("the CBOR nests deeper than {} levels", kMaxDepth);
  if (++items > kMaxItems) throw InputError("the CBOR has more than {} items", kMaxItems);
  const std::string_view whole_rest = rest;
  const Head head = take_head(rest);
  const auto take_entry = [&] {
    take_item(rest, items, depth + 1);
    if (head.major == map) take_item(rest, items, depth + 1);
  };
  if (head.form == kIndefinite) {
    while (!rest.starts_with(kBreak)) take_entry();
    take(rest, 1);
  } else if (head.major == array || head.major == map) {
    for (std::uint64_t entry = 0; entry < head.value; ++entry) take_entry();
  } else if (head.major == tagged) {
    take_entry();
  } else if (head.major == byte_string || head.major == text_string) {
    take(rest, head.value);
  }
  return whole_rest.substr(0, whole_rest.size() - rest.size());
}

double from_half(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31), fraction = static_cast<int>(bits & 1023);
  if (exponent == 31) return NAN;
  const double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

}  // namespace

Cbor::Cbor(std::string_view message) {
  int items = 0;
  item_ = take_item(message, items);
  if (!message.empty()) throw InputError("the message is not one CBOR item");
}

void Cbor::refuse(std::string_view expected) const { throw InputError("expected {} in {}", expected, name_); }

std::uint64_t Cbor::whole_number() const {
  const Head head = head_of(item_);
  if (head.major != whole) refuse("a whole number");
  return head.value;
}

double Cbor::number() const {
  const Head head = head_of(item_);
  double value = NAN;
  if (head.major == whole) value = static_cast<double>(head.value);
  if (head.major == negative) value = -1 - static_cast<double>(head.value);
  if (head.major == simple && head.form == kHalf) value = from_half(head.value);
  if (head.major == simple && head.form == kSingle)
    value = std::bit_cast<float>(static_cast<std::uint32_t>(head.value));
  if (head.major == simple && head.form == kDouble) value = std::bit_cast<double>(head.value);
  if (!std::isfinite(value)) refuse("a finite number");
  return value;
}

std::string_view Cbor::string(int major, const char* expected) const {
  std::string_view rest = item_;
  if (const Head head = take_head(rest); head.major != major || head.form == kIndefinite) refuse(expected);
  return rest;
}

std::string_view Cbor::text() const { return string(text_string, "a text string"); }
std::string_view Cbor::bytes() const { return string(byte_string, "a byte string"); }

std::optional<std::uint64_t> Cbor::tag() const {
  const Head head = head_of(item_);
  return head.major == tagged ? std::optional(head.value) : std::nullopt;
}

Cbor Cbor::content() const { return {string(tagged, "a tag"), name_}; }

std::vector<Cbor> Cbor::children(int major, const char* expected) const {
  std::string_view rest = item_;
  const Head head = take_head(rest);
  if (head.major != major) refuse(expected);
  if (head.form == kIndefinite) rest.remove_suffix(kBreak.size());
  std::vector<Cbor> all;
  for (int items = 0; !rest.empty();) all.push_back({take_item(rest, items), name_});
  return all;
}

std::vector<Cbor> Cbor::elements(std::size_t count) const {
  std::vector<Cbor> all = children(array, "an array");
  if (all.size() != count) refuse(fmt::format("an array of {}", count));
  return all;
}

std::vector<Cbor> Cbor::values() const {
  const std::vector<Cbor> all = children(map, "a map");
  std::vector<Cbor> given;
  for (std::size_t value = 1; value < all.size(); value += 2) {
    if (all[value].item_ != kNull) given.push_back(all[value]);
  }
  return given;
}

std::string_view Cbor::first_key() const {
  const std::vector<Cbor> all = children(map, "a map");
  for (std::size_t value = 1; value < all.size(); value += 2) {
    if (all[value].item_ != kNull) return all[value - 1].text();
  }
  refuse("an entry");
}

std::optional<Cbor> Cbor::find(std::string_view key) const {
  const std::vector<Cbor> all = children(map, "a map");
  for (std::size_t value = 1; value < all.size(); value += 2) {
    const std::string_view name = all[value - 1].text();
    if (name == key && all[value].item_ != kNull) return Cbor(all[value].item_, name);
  }
  return std::nullopt;
}

Cbor Cbor::operator[](std::string_view key) const {
  if (const std::optional<Cbor> value = find(key)) return *value;
  refuse(fmt::format("the key '{}'", key));
}

}  // namespace conestream
