#include "pipeline/refine/fine_passes.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/support/statistics.hpp"
#include "pipeline/refine/arrays.hpp"
#include "pipeline/refine/smoothing.hpp"
#include "pipeline/refine/tune.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

struct Schedule {
  int passes = 0;
  float step = 1, momentum = 0;
  float strength = 0, edge = 0;  ///< Of the smoothing.
};

Schedule schedule_for(const RefineSettings& settings, const ScanShape& shape, const FinePlan& plan, float graininess,
                      float tissue) {
  constexpr float kQuiet = 0.005F, kLeastEdge = 0.001F;  // Of the tissue's value.
  if (!settings.iterate.value_or(true)) return {};
  const auto smoothing = static_cast<float>(settings.smoothing);
  Schedule schedule{.strength = tune("beta", 1.5F) * smoothing,
                    .edge = std::max(tune("edge", 1.3F) * graininess, kLeastEdge * tissue) * std::sqrt(smoothing)};
  // One pass makes up for the filter's blur and for bone's hardening. Noise needs more.
  schedule.passes = settings.iterate || graininess > kQuiet * tissue ? 3 : 1;
  if (shape.lacks_directions || shape.orbit.tilt_deg() > 5) {
    schedule.passes = 4;
    schedule.momentum = 0.3F;
  }
  if (plan.sparseness > 1) {
    // The views are few, so a pass is quick. It has to fill in what lies between them.
    schedule.step = static_cast<float>(1 / plan.sparseness);
    schedule.passes = static_cast<int>(std::min(12 * plan.sparseness, 30.0));
    schedule.momentum = 0.8F;
  }
  schedule.passes = tune("passes", schedule.passes);
  schedule.step = tune("step", schedule.step);
  schedule.momentum = tune("mom", schedule.momentum);
  return schedule;
}

double root_mean_square_of(Operators& operators, const ProjectionStack& stack) {
  constexpr int kSamples = 50'000;
  const std::vector<float> samples = samples_of(operators, elements_of(stack), kSamples);
  return root_mean_square({samples.begin(), samples.end()});
}

}  // namespace

FineVolume run_fine_passes(Operators& operators, const RefineSettings& settings, const ScanShape& shape,
                           const FinePlan& plan, const BeamModel& beam, const MeasuredViews& views,
                           const WholeBody& body, const std::function<void(double)>& advance) {
  DetailModel model(operators, beam, views, body, shape, plan.grid);
  Volume change = operators.make_volume(plan.grid);
  const auto add_fdk = [&](const ProjectionStack& residuals, const Volume& volume, float step) {
    operators.fdk(residuals, change, residuals.all_views(), plan.filter, true);
    operators.apply(AddDetail{elements_of(volume), elements_of(change), step,
                              static_cast<float>(beam.water_per_mm().value_or(0)), beam.bone_gain()});
    return root_mean_square_of(operators, residuals);
  };
  const double first_misfit = add_fdk(model.residuals_of_base(), model.base(), 1);
  if (!settings.iterate.value_or(true)) return {change, 0, first_misfit};

  Smoothing smoothing(operators, plan.grid, plan.grain_mm);
  const float graininess = smoothing.graininess(change, body.tissue / 2);
  const Schedule schedule = schedule_for(settings, shape, plan, graininess, body.tissue);
  if (tune("v", 0))
    printf("grain %.1f sparse %.2f passes %d misfit %.4f grid %d %d %d bin %d\n", graininess / body.tissue * 1000,
           plan.sparseness, schedule.passes, first_misfit, plan.grid.size[0], plan.grid.size[1], plan.grid.size[2],
           plan.binning);
  FineVolume fine{operators.make_volume(plan.grid), schedule.passes};
  const auto smooth = [&](float strength) {
    smoothing.apply(change, fine.volume, strength, schedule.edge);
    if (tune("pos", 0)) operators.apply(CapValues{elements_of(fine.volume), {}, plan.grid.size, INFINITY});
  };
  smooth(schedule.strength);
  const Volume ahead = schedule.momentum > 0 ? clone(operators, fine.volume) : fine.volume;
  for (int pass = 0; pass < schedule.passes; ++pass) {
    advance((pass + 1.0) / (schedule.passes + 1));
    fine.misfit = add_fdk(model.weighted_residuals(ahead, change), ahead, schedule.step);
    if (tune("v", 0) > 1) printf("misfit %.4f\n", fine.misfit);
    if (!(fine.misfit < 2 * first_misfit + 1e-3)) throw Error("the passes at full resolution did not converge");
    if (schedule.momentum > 0) operators.copy(fine.volume, ahead);
    smooth(schedule.strength * schedule.step);
    if (schedule.momentum == 0) continue;
    operators.apply(WeightedSum{elements_of(ahead), 1 + schedule.momentum, elements_of(fine.volume), -schedule.momentum,
                                elements_of(ahead)});
  }
  return fine;
}

}  // namespace conestream
