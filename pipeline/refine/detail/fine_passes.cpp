#include "pipeline/refine/detail/fine_passes.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/support/statistics.hpp"
#include "pipeline/refine/arrays.hpp"
#include "pipeline/refine/detail/schedule.hpp"
#include "pipeline/refine/detail/smoothing.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

class FinePasses {
 public:
  FinePasses(Operators& operators, const ScanShape& shape, const FinePlan& plan, const BeamModel& beam,
             const MeasuredViews& views, const WholeBody& body)
      : operators_(operators),
        plan_(plan),
        beam_(beam),
        model_(operators, beam, views, body, shape, plan.grid),
        smoothing_(operators, plan.grid, plan.grain_in_voxels()),
        rough_(operators.make_volume(plan.grid)),
        field_slices_(slices_table(operators, shape.slices_in_field(plan.grid), plan.grid)) {}

  /// The volume before smoothing.
  const Volume& rough() const { return rough_; }

  /// Of the last residuals that were added, rms.
  double misfit() const { return misfit_; }

  FirstLook make_first_volume(float tissue, int views) {
    add_fdk(model_.residuals_of_base(), model_.base(), 1);
    FirstLook look{.tissue = tissue,
                   .graininess = smoothing_.graininess(rough_, tissue / 2),
                   .noise = static_cast<float>(plan_.noise_for(beam_.usual_variance(), views))};
    const TissueScale scale = beam_.tissue_scale(tissue);
    if (auto metal = Metal::find(operators_, rough_, plan_, scale, look.graininess)) metal_.emplace(std::move(*metal));
    look.has_metal = metal_.has_value();
    return look;
  }

  /// Fits the metal alone, and then makes the first volume again without its streaks.
  void start_again_with_metal(const Schedule& schedule, const std::function<void(double)>& advance) {
    // The halo around metal shrinks by a fraction of a voxel a round.
    constexpr double kRoundsAVoxel = 4, kMostRounds = 24;
    const auto rounds = static_cast<int>(std::min(kRoundsAVoxel * plan_.metal_reach.x, kMostRounds));
    if (!metal_) return;
    for (int round = 0; round < rounds; ++round) {
      metal_->lay_on(model_.base());
      metal_->improve(model_.residuals_with(*metal_), schedule.step);
      advance((round + 1.0) / rounds);
    }
    add_fdk(model_.weighted_and_bridged(), model_.base(), 1);
    metal_->put_back_in(rough_);
    metal_->lift_out_of(rough_);
  }

  /// Leaves the result in rough(). It takes the metal out of `volume`.
  void step_from(const Volume& volume, float step) {
    if (!metal_) return add_fdk(model_.weighted_residuals(volume, rough_), volume, step);
    metal_->lift_out_of(volume);
    metal_->improve(model_.residuals_with(*metal_, volume, rough_), step);
    add_fdk(model_.weighted(), volume, step);
  }

  void smooth_into(const Volume& volume, float strength, float edge) {
    if (metal_) metal_->cover_in(rough_);
    smoothing_.apply(rough_, volume, strength, edge);
    if (metal_) metal_->put_back_in(volume);
  }

 private:
  void add_fdk(const ProjectionStack& residuals, const Volume& volume, float step) {
    constexpr int kSamples = 50'000;
    operators_.fdk(residuals, rough_, residuals.all_views(), plan_.filter, true);
    operators_.apply(RepeatEndSlices{elements_of(rough_), elements_of(field_slices_)});
    const auto water = static_cast<float>(beam_.water_per_mm().value_or(0));
    operators_.apply(AddDetail{elements_of(volume), elements_of(rough_), step, water, beam_.bone_gain()});
    const std::vector<float> samples = samples_of(operators_, elements_of(residuals), kSamples);
    misfit_ = root_mean_square({samples.begin(), samples.end()});
  }

  Operators& operators_;
  const FinePlan& plan_;
  const BeamModel& beam_;
  DetailModel model_;
  Smoothing smoothing_;
  Volume rough_, field_slices_;
  std::optional<Metal> metal_;
  double misfit_ = 0;
};

}  // namespace

FineVolume run_fine_passes(Operators& operators, const RefineSettings& settings, const ScanShape& shape,
                           const FinePlan& plan, const BeamModel& beam, const MeasuredViews& views,
                           const WholeBody& body, const std::function<void(double)>& advance) {
  FinePasses passes(operators, shape, plan, beam, views, body);
  advance(0);
  const FirstLook look = passes.make_first_volume(body.tissue, views.integrals.views());
  const double first_misfit = passes.misfit();
  if (!std::isfinite(first_misfit)) throw Error("the fit of the whole body did not converge");
  if (!settings.iterate.value_or(true) && !look.has_metal) return {passes.rough(), 0, first_misfit};

  const Schedule schedule(settings, shape, plan, look);
  const double share_of_pass = 1.0 / (schedule.passes + (look.has_metal ? 3 : 1));
  const double before_passes = 1 - schedule.passes * share_of_pass;
  passes.start_again_with_metal(schedule, [&](double share) { advance(share * before_passes); });
  FineVolume fine{.volume = operators.make_volume(plan.grid), .has_metal = look.has_metal};
  passes.smooth_into(fine.volume, schedule.strength, schedule.edge);

  const bool has_momentum = schedule.momentum > 0;
  const Volume ahead = has_momentum ? clone(operators, fine.volume) : fine.volume;
  for (; fine.passes < schedule.passes; ++fine.passes) {
    advance(before_passes + fine.passes * share_of_pass);
    passes.step_from(ahead, schedule.step);
    fine.misfit = passes.misfit();
    // The base's residuals hold all the anatomy. A volume that fits far worse than that has run away.
    constexpr double kMostGrowth = 1.5, kRounding = 0.02;
    if (!(fine.misfit < kMostGrowth * first_misfit + kRounding))
      throw Error("the passes at full resolution did not converge");
    if (has_momentum) operators.copy(fine.volume, ahead);
    passes.smooth_into(fine.volume, schedule.strength * schedule.step, schedule.edge);
    if (!has_momentum) continue;
    const Elements last = elements_of(ahead);
    operators.apply(WeightedSum{last, 1 + schedule.momentum, elements_of(fine.volume), -schedule.momentum, last});
  }
  return fine;
}

}  // namespace conestream
