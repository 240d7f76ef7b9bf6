#include "pipeline/refine/body/whole_body.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/refine/arrays.hpp"
#include "pipeline/refine/body/body_fit.hpp"
#include "pipeline/refine/body/body_size.hpp"
#include "pipeline/refine/body/field_on_grid.hpp"
#include "pipeline/refine/body/foreign_metal.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

using Effort = ScatterEstimator::Effort;

/// A volume that has the same value all along each column.
template <class Function>
Volume columns_of(Operators& operators, const Grid& grid, int slices, const Function& value_at) {
  std::vector<float> plane(grid.offset(0, 0, 1));
  for (int j = 0; j < grid.size[1]; ++j) {
    for (int i = 0; i < grid.size[0]; ++i) plane[grid.offset(i, j, 0)] = static_cast<float>(value_at(i, j));
  }
  const Volume one = uploaded(operators, plane, {grid.size[0], grid.size[1], 1});
  const Volume all = operators.make_volume({{grid.size[0], grid.size[1], slices}, grid.origin, grid.step});
  operators.apply(Resample{elements_of(one), elements_of(all), {}, {1, 1, 0}});
  return all;
}

Volume cylinder(Operators& operators, const Grid& grid, double radius_mm, double value) {
  return columns_of(operators, grid, grid.size[2],
                    [&](int i, int j) { return radius_of(grid, i, j) < radius_mm ? value : 0; });
}

/// Each estimate of the scatter is three to four times as near as the one before.
std::optional<Effort> scatter_update_in(int round, int rounds) {
  if (round == rounds - 4) return Effort::fine;
  const bool is_due = round == 0 || round == rounds / 6 || round == rounds / 3 || round == 4 * rounds / 7;
  return is_due ? std::optional(Effort::rough) : std::nullopt;
}

/// A body on a coarse grid, which starts as a cylinder. Each round fits it to the views, and then gives it the shape
/// that bodies have where the views say too little.
class CoarseBody {
 public:
  CoarseBody(Operators& operators, const ScanShape& shape, BeamModel& beam, const MeasuredViews& finest)
      : operators_(operators), shape_(shape), beam_(beam), finest_(finest) {}

  /// With `seeks_foreign_metal`, it gives up once it has removed some, since that has misled the outline.
  std::optional<WholeBody> find(bool seeks_foreign_metal, const std::function<void(double)>& advance) {
    constexpr int kRounds = 28, kRoundsIfItFits = 8, kRoundsBeforeMomentum = 3;
    constexpr float kMomentum = 0.8F;
    const int rounds = size_.is_cut_off || beam_.has_scatter() ? kRounds : kRoundsIfItFits;
    for (int round = 0; round < rounds; ++round) {
      const std::optional<Effort> effort = scatter_update_in(round, rounds);
      if (beam_.has_scatter() && effort) beam_.update_scatter(shaped_, views_, *effort);
      fit_to_views(round < kRoundsBeforeMomentum ? 0 : kMomentum);
      give_shape();
      const bool looks_for_metal = seeks_foreign_metal && size_.is_cut_off && round == rounds / 4;
      if (looks_for_metal && remove_foreign_metal(operators_, beam_, shaped_, tissue_, beyond_, views_, finest_)) {
        return std::nullopt;
      }
      advance((round + 1.0) / rounds);
    }
    return finished();
  }

 private:
  static constexpr int kSubsets = 8, kViewsASubset = 8;

  /// As ShapeBody wants it.
  Volume columns_beyond_field() const {
    return columns_of(operators_, grid_, 1, [&](int i, int j) {
      if (radius_of(grid_, i, j) > size_.widest_radius_mm) return -1.0;
      return size_.is_cut_off ? field_.beyond(i, j) : 0;
    });
  }

  /// It first goes on by `momentum` times the last round's change.
  void fit_to_views(float momentum) {
    const Elements fitted = elements_of(fitted_);
    operators_.apply(WeightedSum{fitted, 1 + momentum, elements_of(shaped_), -momentum, elements_of(shaped_before_)});
    operators_.apply(CapValues{fitted, {}, grid_.size, INFINITY});
    operators_.copy(shaped_, shaped_before_);
    fit_.set_mobility(mobility_);
    fit_.sweep(fitted_);
  }

  void give_shape() {
    const Elements fitted = elements_of(fitted_), blurred = elements_of(blurred_), shaped = elements_of(shaped_);
    blur(operators_, fitted, blurred, shaped, {1, 1, 1});
    rim_ = field_.tissue_in(downloaded(operators_, blurred_), tissue_);
    const Level level = level_for(rim_, size_, shape_);
    tissue_ = level.tissue;
    operators_.apply(
        ShapeBody{fitted, blurred, shaped, elements_of(mobility_), elements_of(beyond_), tissue_, level.lift});
    operators_.apply(ContinueBeyondCone{shaped, elements_of(fit_.coverage())});
  }

  /// The views have the last word, and every voxel follows them alike.
  WholeBody finished() {
    constexpr int kLastSweeps = 2;
    fit_.set_mobility(support_);
    for (int sweep = 0; sweep < kLastSweeps; ++sweep) fit_.sweep(shaped_);
    operators_.apply(FavourField{elements_of(blurred_), elements_of(beyond_), elements_of(mobility_), tissue_});
    return {shaped_, tissue_, mobility_, beam_.scatter_to_primary(views_), doubt_in_level(rim_, size_, shape_)};
  }

  Operators& operators_;
  const ScanShape& shape_;
  BeamModel& beam_;
  const MeasuredViews& finest_;
  BodySize size_ = guess_body_size(operators_, shape_, finest_, beam_.water_per_mm());
  Grid grid_ = coarse_grid_for(shape_, size_);
  MeasuredViews views_ = finest_.shrunk_for(operators_, shape_, grid_);
  FieldOnGrid field_{shape_, grid_};
  float tissue_ = static_cast<float>(size_.per_mm), rim_ = tissue_;
  Volume beyond_ = columns_beyond_field();
  Volume support_ = cylinder(operators_, grid_, size_.widest_radius_mm, 1);  ///< 1 wherever the body may be.
  Volume mobility_ = clone(operators_, support_);
  Volume shaped_ = cylinder(operators_, grid_, size_.mean_radius_mm, tissue_);
  Volume shaped_before_ = clone(operators_, shaped_);
  Volume fitted_ = operators_.make_volume(grid_), blurred_ = operators_.make_volume(grid_);
  BodyFit fit_{operators_, beam_, views_, grid_, kSubsets, kViewsASubset};
};

}  // namespace

WholeBody find_whole_body(Operators& operators, const ScanShape& shape, BeamModel& beam, const MeasuredViews& finest,
                          const std::function<void(double)>& advance) {
  double done = 0;
  const auto first_advance = [&](double share) { advance(done = share); };
  if (auto body = CoarseBody(operators, shape, beam, finest).find(true, first_advance)) return *body;
  const auto second_advance = [&](double share) { advance(std::lerp(done, 1.0, share)); };
  WholeBody body = CoarseBody(operators, shape, beam, finest).find(false, second_advance).value();
  body.had_foreign_metal = true;
  return body;
}

WholeBody sharpen_whole_body(Operators& operators, const ScanShape& shape, const BeamModel& beam,
                             const MeasuredViews& finest, const WholeBody& coarse, int sweeps,
                             const std::function<void(double)>& advance) {
  constexpr int kSubsets = 8, kViewsASubset = 12;
  constexpr float kMomentum = 0.6F, kPull = 0.12F, kEdge = 0.05F;
  const Grid& large = coarse.volume.grid;
  const Vec3 voxel = large.voxel_mm();
  // Voxels that are smaller than the finest pixels would fall between the rays.
  const ProjectionStack& stack = finest.integrals;
  const double column_mm = shape.column_mm * shape.columns / stack.columns,
               row_mm = shape.row_mm * shape.rows / stack.rows;
  const int across = voxel.x > 1.6 * (shape.is_transposed ? row_mm : column_mm) ? 2 : 1;
  const int up = voxel.z > 1.6 * (shape.is_transposed ? column_mm : row_mm) ? 2 : 1;
  const Grid grid = Grid::centered({across * large.size[0], across * large.size[1], up * large.size[2]},
                                   {voxel.x / across, voxel.y / across, voxel.z / up}, large.center());
  const MeasuredViews views = finest.shrunk_for(operators, shape, grid);
  const Volume body = operators.make_volume(grid), fitted = operators.make_volume(grid);
  resample(operators, coarse.volume, body);
  const Volume before = clone(operators, body);
  BodyFit fit(operators, beam, views, grid, kSubsets, kViewsASubset);
  const Volume mobility = operators.make_volume(grid);
  resample(operators, coarse.mobility, mobility);
  fit.set_mobility(mobility);
  const float per_edge = 1 / (kEdge * coarse.tissue);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    const float momentum = sweep < 2 ? 0 : kMomentum;
    const Elements moved = elements_of(fitted);
    operators.apply(WeightedSum{moved, 1 + momentum, elements_of(body), -momentum, elements_of(before)});
    operators.copy(body, before);
    fit.sweep(fitted);
    operators.apply(SmoothAlongEdges{
        moved, moved, moved, elements_of(body), {kPull, kPull, kPull}, {per_edge, per_edge, per_edge}});
    advance((sweep + 1.0) / sweeps);
  }
  WholeBody sharp = coarse;
  sharp.volume = body;
  return sharp;
}

}  // namespace conestream
