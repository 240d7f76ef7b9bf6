#include "stages/review/reviewed_view.hpp"

namespace conestream {

std::array<float, Sketch::kCells> shadow_changes(const ReviewedView& from, const ReviewedView& to) {
  const Sketch &before = from.survey->sketch, &after = to.survey->sketch;
  std::array<float, Sketch::kCells> changes{};
  for (int cell = 0; cell < Sketch::kCells; ++cell) {
    const float change = std::abs(after.cells[cell] - before.cells[cell] - (after.mean - before.mean));
    changes[cell] = std::isnan(change) ? 0 : change;
  }
  return changes;
}

}  // namespace conestream
