#include <array>
#include <cstring>

#include "tests/fuzz/targets.hpp"

extern "C" {
#include "sender/json.h"
}

namespace conestream::fuzz {
namespace {

void read_value(Json value, std::string_view input, int depth) {
  if (!cs_json_exists(value)) return;
  require(input.data() <= value.begin && value.begin < value.end && value.end <= input.data() + input.size(),
          "a value lies within the reply");
  Text text{};
  cs_json_text(value, &text);
  require(text.size <= input.size() && std::strlen(cs_text_view(&text)) <= text.size, "text grows no longer");
  cs_text_free(&text);
  require(cs_json_count(value) >= -1, "a count does not overflow");
  std::array<std::int32_t, 2> views{};
  cs_json_counts(value, views.data(), views.size());
  require(views[0] >= 0 && views[1] >= 0, "a view is not negative");
  if (depth == 0) return;
  for (const char* key : {"", "receipt", "received", "report", "id"})
    read_value(cs_json_member(value, key), input, depth - 1);
  for (Json each = cs_json_next(value, {}); cs_json_exists(each); each = cs_json_next(value, each)) {
    read_value(each, input, depth - 1);
  }
}

}  // namespace

void replies(std::string_view input) {
  const WirePart reply = copy_of(input);
  read_value(cs_json(static_cast<const char*>(reply.data.get()), reply.size), reply.bytes(), 3);
}

}  // namespace conestream::fuzz
