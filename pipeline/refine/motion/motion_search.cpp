#include "pipeline/refine/motion/motion_search.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/refine/motion/moving_body.hpp"
#include "pipeline/refine/motion/search_grids.hpp"

namespace conestream {

MotionSearch::MotionSearch(Operators& operators, const ScanShape& shape, const BeamModel& beam,
                           const MeasuredViews& finest, const WholeBody& body)
    : operators_(operators),
      shape_(shape),
      beam_(beam),
      finest_(finest),
      body_(body),
      grids_(search_grids(operators, shape, finest, body)),
      coarse_views_(operators, shape, beam, finest, body.volume, grids_[0].voxel_mm()),
      volume_(body.volume) {}

PathScales MotionSearch::scales_for(const Grid& grid) const {
  PathScales scales{.lever_mm = shape_.field.outer_radius_mm() / 2, .voxel_mm = grid.voxel_mm().x};
  for (const Pose& pose : shape_.poses) scales.to_source.push_back(normalized(pose.source - shape_.field.center()));
  return scales;
}

PathFit MotionSearch::judge(const Path& path) {
  constexpr int kFits = 5;
  constexpr float kMomentum = 0.4F;
  MovingBody moving(operators_, shape_, coarse_views_, grids_[0], body_.volume, body_.tissue);
  moving.follow(path);
  for (int fit = 0; fit < kFits; ++fit) moving.fit(kMomentum, 0);
  const std::vector<ViewSums> sums = moving.compare();
  double residual = 0, detail = moving.faint_detail();
  for (const ViewSums& each : sums) {
    residual += each.values[ViewSums::kSharedResidual];
    detail += each.values[ViewSums::kDetail];
  }
  return {residual / detail, find_path_step(Path(path.size()), sums, scales_for(grids_[0])).explained, moving.volume()};
}

Path MotionSearch::improve(Path path, int level, const std::function<void(double)>& advance) {
  // Large voxels find large motion quickly, but their flaws would lead a long search astray.
  constexpr int kRounds[] = {14, 20, 10}, kFlattenings = 6;
  const int rounds = levels() == 1 ? kRounds[0] + kRounds[1] : kRounds[level];
  // Each round undoes only a few percent of slow motion, since the volume takes in the rest. So the path gathers
  // speed. It also looks a little ahead, or what is found at once would swing to and fro.
  constexpr double kMostMomentum = 0.88, kLookAhead = 0.35, kVolumeMomentum = 0.45;

  const Grid& grid = grids_[level];
  const PathScales scales = scales_for(grid);
  const LinearViews views =
      level == 0 ? coarse_views_ : LinearViews(operators_, shape_, beam_, finest_, body_.volume, grid.voxel_mm());
  MovingBody moving(operators_, shape_, views, grid, volume_, body_.tissue);
  moving.follow(path);
  moving.fit(0, kFlattenings);
  Path speed(path.size());
  for (int round = 0; round < rounds; ++round) {
    const double momentum = std::min((round + 3.0) / (round + 6), kMostMomentum);
    moving.fit(static_cast<float>(kVolumeMomentum * momentum), kFlattenings);
    const Path step = find_path_step(path, moving.compare(), scales).change;
    speed = plus(step, momentum, speed);
    path = plus(plus(path, 1 - kLookAhead * (1 - momentum), speed), kLookAhead, step);
    path = with_mean_and_scale_held(std::move(path), shape_.field.center(), shape_.poses);
    moving.follow(path);
    advance((round + 1.0) / rounds);
  }
  volume_ = moving.volume();
  return path;
}

}  // namespace conestream
