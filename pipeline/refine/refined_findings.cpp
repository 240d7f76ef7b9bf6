#include "pipeline/refine/refined_findings.hpp"

#include <fmt/format.h>

#include "stages/review/field_findings.hpp"

namespace conestream {

Findings refined_findings(const MeasuredScan& scan, const WholeBody& body, const FineVolume& fine) {
  const auto still_holds = [&](const Finding& finding) {
    if (finding.code == "beam_hardening") return !scan.setup->beam.is_stated();  // The water curve is then not used.
    return !finding.is_cured_by_refinement();
  };
  Findings findings;
  for (const Finding& finding : scan.findings.all()) {
    if (still_holds(finding)) findings.add(finding.severity, finding.code, finding.text);
  }
  const bool is_hounsfield = scan.setup->volume.water_per_mm.has_value();
  if (body.level_doubt != LevelDoubt::none) {
    const bool is_large = body.level_doubt == LevelDoubt::large;
    const char* const large_error = is_hounsfield ? "100 HU or more" : "a tenth or more";
    findings.add(is_large ? Severity::degraded : Severity::correction, "field_inside_body",
                 fmt::format("no view sees air beside the object, so all values may be off by {}{}",
                             is_large ? large_error : usual_error(is_hounsfield),
                             is_large ? ": a wider field would cure that" : ""));
  }
  if (body.scatter_to_primary) {
    findings.add(Severity::correction, "scatter",
                 fmt::format("scatter was taken out: behind the body it was {:.2g} times the primary",
                             *body.scatter_to_primary));
  }
  if (fine.has_metal)
    findings.add(Severity::correction, "metal", "metal was modelled, but some streaks remain along it");
  if (body.had_foreign_metal) {
    findings.add(
        Severity::warning, "metal_beyond_field",
        fmt::format("the shadows of metal beyond the field were filled in from both sides, so values may be off by {}",
                    usual_error(is_hounsfield)));
  }
  return findings;
}

}  // namespace conestream
