#include "core/scan/refinement_facts.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace conestream {
namespace {

double largest(const std::vector<ViewMotion>& motion, Vec3 ViewMotion::* part) {
  double most = 0;
  for (const ViewMotion& each : motion) most = std::max(most, norm(each.*part));
  return most;
}

}  // namespace

double largest_shift_mm(const std::vector<ViewMotion>& motion) { return largest(motion, &ViewMotion::shift_mm); }
double largest_turn_deg(const std::vector<ViewMotion>& motion) { return largest(motion, &ViewMotion::turn_deg); }

std::string summary_of(const RefinementFacts& facts) {
  std::string text =
      fmt::format("in {:.2f} s, with {} {} at full resolution; the frames' misfit is {:.2g}", facts.milliseconds / 1000,
                  facts.passes, facts.passes == 1 ? "pass" : "passes", facts.misfit);
  if (facts.scatter_to_primary) text += fmt::format("; scatter was {:.2f} of the primary", *facts.scatter_to_primary);
  if (!facts.motion.empty()) {
    text += fmt::format("; the patient moved by up to {:.1f} mm and {:.1f} degrees", largest_shift_mm(facts.motion),
                        largest_turn_deg(facts.motion));
  }
  return text;
}

}  // namespace conestream
