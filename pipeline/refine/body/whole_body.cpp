#include "pipeline/refine/body/whole_body.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/support/statistics.hpp"
#include "pipeline/refine/arrays.hpp"
#include "pipeline/refine/body/body_fit.hpp"
#include "pipeline/refine/body/body_size.hpp"
#include "pipeline/refine/body/foreign_metal.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

using Effort = ScatterEstimator::Effort;

double radius_of(const Grid& grid, int i, int j) {
  const Vec3 offset = grid.position(i, j, 0) - grid.center();
  return std::hypot(offset.x, offset.y);
}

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

/// The value of the stuff that most of an object is made of, however much air or metal there is beside it.
float bulk_of(std::vector<float> values) {
  constexpr float kAirShare = 0.3F;
  float bulk = std::accumulate(values.begin(), values.end(), 0.0F) / static_cast<float>(values.size() + 1);
  for (int round = 0; round < 4; ++round) {
    std::erase_if(values, [=](float value) { return value <= (round == 0 ? 1 : kAirShare) * bulk / 2; });
    bulk = quantile(values, 0.6);
  }
  return bulk;
}

/// Which of a coarse grid's voxels lie in the field.
class FieldOnGrid {
 public:
  FieldOnGrid(const ScanShape& shape, const Grid& grid) : grid_(grid), slices_(shape.slices_in_field(grid)) {
    constexpr double kRimFrom = 0.65;  // Of the field's radius.
    for (int j = 0; j < grid.size[1]; ++j) {
      for (int i = 0; i < grid.size[0]; ++i) {
        if (beyond(i, j) > 0) continue;
        const bool is_rim = radius_of(grid, i, j) >= kRimFrom * shape.field.width_mm() / 2;
        const Span slices = slices_[grid.offset(i, j, 0)];
        for (int k = slices.first; k <= slices.last; ++k) {
          inside_.push_back(grid.offset(i, j, k));
          if (is_rim) rim_.push_back(inside_.back());
        }
      }
    }
    constexpr std::size_t kMostVoxels = 6000;
    inside_ = thinned(inside_, kMostVoxels);
    rim_ = thinned(rim_, kMostVoxels);
  }

  /// 0 for a column that lies well in the field, and 1 for one that is outside it.
  double beyond(int i, int j) const {
    double outside = 0;
    for (int y = j - 1; y <= j + 1; ++y) {
      for (int x = i - 1; x <= i + 1; ++x) {
        outside +=
            slices_[grid_.offset(clamp_index(x, grid_.size[0]), clamp_index(y, grid_.size[1]), 0)].size() > 0 ? 0 : 1;
      }
    }
    return std::min(outside / 6, 1.0);
  }

  /// What lies beyond the field is most like what lies just inside it, though fatter. If that is all air, it is like
  /// the rest of the field.
  float tissue_in(const std::vector<float>& body, float before) const {
    constexpr float kLeastShare = 0.7F;
    constexpr double kQuantile = 0.28;
    const auto values_at = [&](const std::vector<std::size_t>& voxels) {
      std::vector<float> values(voxels.size());
      std::ranges::transform(voxels, values.begin(), [&](std::size_t voxel) { return body[voxel]; });
      return values;
    };
    const float bulk = bulk_of(values_at(inside_));
    if (!(bulk > 0)) return before;
    std::vector<float> rim = values_at(rim_);
    // A chest's bulk is its lungs, so the last estimate counts too.
    for (const float like : {before, bulk}) {
      std::vector<float> alike = rim;
      std::erase_if(alike, [=](float value) { return value < kLeastShare * like; });
      if (10 * alike.size() > rim.size()) return quantile(std::move(alike), kQuantile);
    }
    return bulk;
  }

 private:
  Grid grid_;
  std::vector<Span> slices_;
  std::vector<std::size_t> inside_, rim_;  ///< Some of their voxels.
};

/// Each estimate of the scatter is three to four times as near as the one before.
std::optional<Effort> scatter_update_in(int round, int rounds) {
  if (round == rounds - 4) return Effort::fine;
  const bool is_due = round == 0 || round == rounds / 6 || round == rounds / 3 || round == 4 * rounds / 7;
  return is_due ? std::optional(Effort::rough) : std::nullopt;
}

/// With `seeks_foreign_metal`, it gives up once it has removed some, since that has misled the outline.
std::optional<WholeBody> fit_whole_body(Operators& operators, const ScanShape& shape, BeamModel& beam,
                                        const MeasuredViews& finest, bool seeks_foreign_metal,
                                        const std::function<void(double)>& advance) {
  constexpr int kSubsets = 8, kViewsASubset = 8, kRoundsBeforeMomentum = 3, kLastSweeps = 2;
  constexpr int kRounds = 28, kRoundsIfItFits = 8;
  constexpr float kMomentum = 0.8F;
  const BodySize size = guess_body_size(operators, shape, finest, beam.water_per_mm());
  const Grid grid = coarse_grid_for(shape, size);
  const MeasuredViews views = finest.shrunk_for(operators, shape, grid);
  const FieldOnGrid field(shape, grid);
  const Volume beyond = columns_of(operators, grid, 1, [&](int i, int j) {
    return radius_of(grid, i, j) > size.widest_radius_mm ? -1 : size.is_cut_off ? field.beyond(i, j) : 0;
  });
  const Volume support = cylinder(operators, grid, size.widest_radius_mm, 1), mobility = clone(operators, support);

  auto tissue = static_cast<float>(size.per_mm), rim = tissue;
  Volume body = cylinder(operators, grid, size.mean_radius_mm, tissue), shaped = clone(operators, body);
  const Volume before = clone(operators, body), blurred = operators.make_volume(grid);
  BodyFit fit(operators, beam, views, grid, kSubsets, kViewsASubset);
  const int rounds = size.is_cut_off || beam.has_scatter() ? kRounds : kRoundsIfItFits;
  for (int round = 0; round < rounds; ++round) {
    const std::optional<Effort> effort = scatter_update_in(round, rounds);
    if (beam.has_scatter() && effort) beam.update_scatter(shaped, views, *effort);
    const float momentum = round < kRoundsBeforeMomentum ? 0 : kMomentum;
    operators.apply(WeightedSum{elements_of(body), 1 + momentum, elements_of(shaped), -momentum, elements_of(before)});
    operators.apply(CapValues{elements_of(body), {}, grid.size, INFINITY});
    operators.copy(shaped, before);

    fit.set_mobility(mobility);
    fit.sweep(body);
    blur(operators, elements_of(body), elements_of(blurred), elements_of(shaped), {1, 1, 1});
    rim = field.tissue_in(downloaded(operators, blurred), tissue);
    const Level level = level_for(rim, size, shape);
    tissue = level.tissue;
    operators.apply(ShapeBody{elements_of(body), elements_of(blurred), elements_of(shaped), elements_of(mobility),
                              elements_of(beyond), tissue, level.lift});
    operators.apply(ContinueBeyondCone{elements_of(shaped), elements_of(fit.coverage())});
    if (seeks_foreign_metal && size.is_cut_off && round == rounds / 4 &&
        remove_foreign_metal(operators, beam, shaped, tissue, beyond, views, finest)) {
      return std::nullopt;
    }
    advance((round + 1.0) / rounds);
  }
  fit.set_mobility(support);
  for (int sweep = 0; sweep < kLastSweeps; ++sweep) fit.sweep(shaped);
  operators.apply(FavourField{elements_of(blurred), elements_of(beyond), elements_of(mobility), tissue});
  return WholeBody{shaped, tissue, mobility, beam.scatter_to_primary(views), doubt_in_level(rim, size, shape)};
}

}  // namespace

WholeBody find_whole_body(Operators& operators, const ScanShape& shape, BeamModel& beam, const MeasuredViews& finest,
                          const std::function<void(double)>& advance) {
  double done = 0;
  const auto first_advance = [&](double share) { advance(done = share); };
  if (auto body = fit_whole_body(operators, shape, beam, finest, true, first_advance)) return *body;
  const auto second_advance = [&](double share) { advance(std::lerp(done, 1.0, share)); };
  WholeBody body = fit_whole_body(operators, shape, beam, finest, false, second_advance).value();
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
