#include "pipeline/refine/motion/motion_review.hpp"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "core/setup.hpp"
#include "core/support/statistics.hpp"
#include "pipeline/refine/arrays.hpp"
#include "pipeline/refine/motion/motion_search.hpp"

namespace conestream {
namespace {

constexpr double kSearchShare = 0.85;  // Of the time. The rest goes into finding the body anew.

struct FoundMotion {
  Path path;
  PathFit fit;
};

Path at_rest(const MeasuredScan& scan) {
  Path path;
  for (const MeasuredFrame& frame : scan.frames) path.push_back({frame.view});
  return path;
}

/// Nothing, unless the frames fit plainly better along the path than they do at rest.
std::optional<FoundMotion> find_motion(MotionSearch& search, Path path, int levels, const PathFit& still,
                                       const std::function<void(double)>& advance) {
  constexpr double kLeastShare = 0.13, kLeastGain = 0.025 * 0.025;  // Of the squared misfit.
  try {
    for (int level = 0; level < levels; ++level) {
      path = search.improve(path, level, [&](double share) { advance(kSearchShare * (level + share) / levels); });
    }
    const PathFit fit = search.judge(path);
    const double gain = still.squared_misfit - fit.squared_misfit;
    if (gain > std::max(kLeastShare * still.squared_misfit, kLeastGain)) return FoundMotion{path, fit};
  } catch (const InputError&) {
    // The source has left its circle, as the patient sees it. No volume could be made along such a path.
    return std::nullopt;
  }
  return std::nullopt;
}

/// The rms difference of two volumes of the body in the field, in thousandths of its bulk's value.
double difference_hu(Operators& operators, const ScanShape& shape, const Volume& one, const Volume& other,
                     float tissue) {
  const std::vector<float> first = downloaded(operators, one), second = downloaded(operators, other);
  const std::vector<Span> slices = shape.slices_in_field(one.grid);
  std::vector<double> differences;
  for (std::size_t column = 0; column < slices.size(); ++column) {
    for (int k = slices[column].first; k <= slices[column].last; ++k) {
      const std::size_t voxel = one.grid.offset(0, 0, k) + column;
      if (second[voxel] > tissue / 2) differences.push_back(first[voxel] - second[voxel]);
    }
  }
  return 1000 * root_mean_square(differences) / tissue;
}

std::string size_of(const Path& path) {
  return fmt::format("up to {:.1f} mm and {:.1f} degrees", largest_shift_mm(path), largest_turn_deg(path));
}

void report_uncorrected(const Path& path, double error_hu, Findings& findings) {
  constexpr double kPlainErrorHu = 15;  // In large voxels. Small ones show two or three times as much.
  findings.add(error_hu > kPlainErrorHu ? Severity::degraded : Severity::warning, "uncorrected_motion",
               fmt::format("the patient moved, or the scanner left its calibrated path, by {}, which blurs the volume; "
                           "`refine: {{motion: true}}` takes that out",
                           size_of(path)));
}

void report_misfit(const PathFit& fit, Findings& findings) {
  constexpr double kHigh = 0.2, kVeryHigh = 0.3;
  // A lower misfit is suspect too, if the poses are plainly to blame for it and yet no path was found.
  constexpr double kLeastSuspect = 0.05, kPlainShareOfPoses = 0.2;
  const bool is_out_of_place = fit.misfit() > kLeastSuspect && fit.share_of_poses > kPlainShareOfPoses;
  if (fit.misfit() <= kHigh && !is_out_of_place) return;
  findings.add(
      fit.misfit() > kVeryHigh || is_out_of_place ? Severity::degraded : Severity::warning, "frames_misfit",
      fmt::format("no rigid motion was found that explains the frames, whose misfit is {:.2f}: the patient may "
                  "have breathed or moved far, or the geometry may be wrong; scan again with the breath held, "
                  "or calibrate",
                  fit.misfit()));
}

}  // namespace

MotionReview review_motion(Operators& operators, const MeasuredScan& scan, ScanShape& shape, BeamModel& beam,
                           MeasuredViews& finest, WholeBody& body, const std::function<void(double)>& advance) {
  constexpr double kWorthASearch = 0.05;  // A still scan's share of poses is about 0.01.
  const bool corrects = scan.setup->refine.motion;
  const Path rest = at_rest(scan);
  MotionSearch search(operators, shape, beam, finest, body);
  PathFit still;
  try {
    still = search.judge(rest);
  } catch (const InputError&) {
    // Upright views cannot stand in for a thin beam on a steeply tilted orbit. The volume does not need them.
    MotionReview review{.misfit = NAN};
    if (corrects) review.findings.add(Severity::warning, "motion_not_sought", "motion cannot be found on this orbit");
    return review;
  }
  std::optional<FoundMotion> found;
  if (corrects || still.share_of_poses > kWorthASearch) {
    // To name the cause, the coarsest level is enough.
    found = find_motion(search, rest, corrects ? search.levels() : 1, still, advance);
  }

  MotionReview review{.misfit = still.misfit()};
  if (!found) {
    report_misfit(still, review.findings);
  } else if (!corrects) {
    report_uncorrected(found->path, difference_hu(operators, shape, still.volume, found->fit.volume, body.tissue),
                       review.findings);
  } else {
    shape.poses = seen_from(found->path, shape.field.center(), shape.poses);
    finest.integrals.poses = seen_from(found->path, shape.field.center(), finest.integrals.poses);
    const bool had_foreign_metal = body.had_foreign_metal;
    body = find_whole_body(operators, shape, beam, finest,
                           [&](double share) { advance(std::lerp(kSearchShare, 1, share)); });
    body.had_foreign_metal |= had_foreign_metal;
    const PathFit moved = MotionSearch(operators, shape, beam, finest, body).judge(rest);
    review = {moved.misfit(), found->path};
    review.findings.add(Severity::correction, "motion",
                        fmt::format("motion of {} was taken out, and the frames' misfit fell from {:.3f} to {:.3f}",
                                    size_of(found->path), still.misfit(), moved.misfit()));
    report_misfit(moved, review.findings);
  }
  return review;
}

}  // namespace conestream
