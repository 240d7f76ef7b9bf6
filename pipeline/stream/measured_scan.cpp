#include "pipeline/stream/measured_scan.hpp"

#include <algorithm>

#include "core/setup.hpp"

namespace conestream {

bool is_to_be_refined(const Setup& setup, const Findings& quick) {
  if (quick.status() == ScanStatus::failed) return false;
  const bool is_beyond_fdk = std::ranges::any_of(quick.all(), &Finding::is_cured_by_refinement);
  return setup.refine.enabled.value_or(setup.beam.is_stated() || is_beyond_fdk);
}

}  // namespace conestream
