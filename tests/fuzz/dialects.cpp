#include <cmath>

#include "core/error.hpp"
#include "tests/fuzz/targets.hpp"
#include "transport/dialects/dialect.hpp"

namespace conestream::fuzz {
namespace {

constexpr int kColumns = 7, kRows = 3, kViews = 4;

Setup tiny_scanner() {
  Setup setup{.detector = {.columns = kColumns, .rows = kRows, .values = Values::line_integrals}};
  setup.geometry.poses.resize(kViews);
  setup.geometry.angles_deg = {0, 10, 20, 30};
  return setup;
}

}  // namespace

/// The first byte picks the dialect. An empty message stands for a pause.
void dialects(std::string_view input) {
  static const DialectSettings choices[] = {
      {"adzmq"}, {.name = "adzmq", .angle_attribute = "Theta"}, {"recastx"}, {"dectris"}};
  if (input.empty()) return;
  const DialectSettings& settings = choices[static_cast<unsigned char>(input.front()) % std::size(choices)];
  const auto dialect = make_dialect(settings, {tiny_scanner()}, [&](const Message& message) {
    const auto* given = std::get_if<FrameMessage>(&message);
    if (!given) return;
    touch(given->frame);
    const bool numbered_here = settings.name != "dectris" && given->kind == FrameKind::projection;
    require(given->index >= 0 && (!numbered_here || given->index < kViews), "a view is within its scan");
    require(std::isfinite(given->angle_deg.value_or(0)), "an angle is finite");
  });
  for (const std::string_view message : split(input.substr(1), kBetweenMessages)) {
    try {
      message.empty() ? dialect->hear_silence(2) : dialect->decode(parts_of(message));
    } catch (const InputError& error) {
      require(*error.what() != '\0', "a refusal has a cause");
    }
  }
  dialect->hear_silence(INFINITY);
}

}  // namespace conestream::fuzz
