#include "cpu/steps.hpp"

#include <tbb/parallel_for.h>

#include <cstdint>

#include "stages/steps/element_step.hpp"

namespace conestream::cpu {
namespace {

using Lines = tbb::blocked_range<std::int64_t>;

/// The step is a copy. The compiler then knows that stores leave it alone, and can vectorise.
template <class Step>
void apply_to_lines(const Step step, const Lines& lines) {  // NOLINT(performance-unnecessary-value-param)
  const Index3 extent = step.extent();
  for (std::int64_t line = lines.begin(); line < lines.end(); ++line) {
    const auto j = static_cast<int>(line % extent[1]), k = static_cast<int>(line / extent[1]);
    for (int i = 0, end = extent[0]; i < end; ++i) step(i, j, k);
  }
}

}  // namespace

void apply(const ElementStep& step) {
  std::visit(
      [](const auto& one) {
        const Index3 extent = one.extent();
        tbb::parallel_for(Lines(0, std::int64_t{extent[1]} * extent[2]),
                          [&](const Lines& lines) { apply_to_lines(one, lines); });
      },
      step);
}

}  // namespace conestream::cpu
