#include "stages/motion/path_step.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "stages/motion/banded_system.hpp"

namespace conestream {
namespace {

constexpr int kUnknowns = ViewSums::kUnknowns, kPoseTerms = ViewSums::kPoseTerms;

/// The equations of a step. The unknowns of a view are those of its ViewSums, but with turns in mm at the lever's end.
class StepEquations {
 public:
  StepEquations(const Path& path, double lever_mm)
      : path_(path), lever_mm_(lever_mm), system_(static_cast<int>(path.size()) * kUnknowns, 2 * kUnknowns) {}

  void add_view(int view, const ViewSums& sums) {
    for (int first = 0; first < kUnknowns; ++first) {
      system_.right_side[view * kUnknowns + first] += unit(first) * sums.product(ViewSums::kResidual, first);
      for (int second = 0; second <= first; ++second) {
        system_.at(view * kUnknowns + first, view * kUnknowns + second) +=
            unit(first) * unit(second) * sums.product(first, second);
      }
    }
  }

  /// Asks that a view's change be small.
  void damp(int view, double weight) {
    for (int term = 0; term < kPoseTerms; ++term)
      system_.at(view * kUnknowns + term, view * kUnknowns + term) += weight;
  }

  /// Asks that a weighted sum of the poses from `view` on be small, after the step. One that is much larger than
  /// `usual_mm` is a jerk, and is left nearly free.
  void restrain(int view, std::span<const double> factors, double weight, double usual_mm = INFINITY) {
    std::array<double, kPoseTerms> sums{};
    double squares = 0;
    for (int term = 0; term < kPoseTerms; ++term) {
      for (int at = 0; at < std::ssize(factors); ++at) sums[term] += factors[at] * pose_term(view + at, term);
      squares += sums[term] * sums[term];
    }
    weight /= 1 + squares / (usual_mm * usual_mm);
    for (int term = 0; term < kPoseTerms; ++term) {
      for (int first = 0; first < std::ssize(factors); ++first) {
        const int row = (view + first) * kUnknowns + term;
        system_.right_side[row] -= weight * factors[first] * sums[term];
        for (int second = 0; second <= first; ++second) {
          system_.at(row, (view + second) * kUnknowns + term) += weight * factors[first] * factors[second];
        }
      }
    }
  }

  /// Asks that a view's shift in one direction be small, after the step.
  void restrain_along(int view, Vec3 direction, double weight) {
    for (int first = 0; first < 3; ++first) {
      const int row = view * kUnknowns + first;
      system_.right_side[row] -= weight * direction[first] * dot(direction, path_[view].shift_mm);
      for (int second = 0; second <= first; ++second) {
        system_.at(row, view * kUnknowns + second) += weight * direction[first] * direction[second];
      }
    }
  }

  Path solve() {
    const std::vector<double> unknowns = system_.solve();
    Path change = path_;
    for (std::size_t view = 0; view < change.size(); ++view) {
      const double* const own = &unknowns[view * kUnknowns];
      change[view].shift_mm = {own[0], own[1], own[2]};
      change[view].turn_deg = degrees(1 / lever_mm_) * Vec3{own[3], own[4], own[5]};
    }
    return change;
  }

 private:
  double unit(int unknown) const { return unknown >= ViewSums::kTurn && unknown < kPoseTerms ? 1 / lever_mm_ : 1; }

  double pose_term(int view, int term) const {
    return term < ViewSums::kTurn ? path_[view].shift_mm[term]
                                  : lever_mm_ * radians(path_[view].turn_deg[term - ViewSums::kTurn]);
  }

  const Path& path_;
  double lever_mm_;
  BandedSystem system_;
};

/// The squares of the part of a view's residual that comes and goes with this change of pose.
double squares_explained(const ViewSums& sums, const ViewMotion& change) {
  const auto term = [&](int index) {
    return index < ViewSums::kTurn ? change.shift_mm[index] : radians(change.turn_deg[index - ViewSums::kTurn]);
  };
  double squares = 0;
  for (int first = 0; first < kPoseTerms; ++first) {
    for (int second = 0; second <= first; ++second) {
      squares += (first == second ? 1 : 2) * term(first) * term(second) * sums.product(first, second);
    }
  }
  return squares;
}

/// A shift towards the source only magnifies a view a little, so the slightest flaw of the volume can pass for one.
/// It is believed as far as the patient moves across the rays too.
double pull_on_depth(const Path& path, const PathScales& scales) {
  constexpr double kPull = 0.004, kLeastSquare = 0.05;
  double square = 0;  // Along one axis, in voxels.
  for (std::size_t view = 0; view < path.size(); ++view) {
    const Vec3 across = cross(path[view].shift_mm / scales.voxel_mm, scales.to_source[view]);
    square += dot(across, across) / static_cast<double>(2 * path.size());
  }
  return kPull / (kLeastSquare + square);
}

}  // namespace

PathStep find_path_step(const Path& path, std::span<const ViewSums> sums, const PathScales& scales) {
  const double lever_mm = scales.lever_mm;
  // The weights are shares of how firmly a usual view holds a shift across its rays.
  constexpr double kDamping = 0.01, kPullToRest = 2e-5;
  constexpr double kSlopeReach = 0.001, kBendReach = 0.012;  // The shares of the scan over which they smooth.
  constexpr double kUsualBend = 5e-4;                        // Of the lever.
  constexpr double kLongestStep = 0.6;                       // In voxels.
  constexpr double kPlace[] = {1}, kSlope[] = {-1, 1}, kBend[] = {1, -2, 1};
  const int views = static_cast<int>(path.size());
  double firmness = 0, squares = 0;
  for (const ViewSums& each : sums) {
    firmness += (each.product(0, 0) + each.product(1, 1) + each.product(2, 2)) / (2 * views);
    squares += each.product(ViewSums::kResidual, ViewSums::kResidual);
  }

  const double depth_pull = pull_on_depth(path, scales);
  StepEquations equations(path, lever_mm);
  for (int view = 0; view < views; ++view) {
    equations.add_view(view, sums[view]);
    equations.damp(view, kDamping * firmness);
    equations.restrain(view, kPlace, kPullToRest * firmness);
    equations.restrain_along(view, scales.to_source[view], depth_pull * firmness);
    if (view + 1 < views) equations.restrain(view, kSlope, std::pow(kSlopeReach * views, 2) * firmness);
    if (view + 2 < views) {
      equations.restrain(view, kBend, std::pow(kBendReach * views, 4) * firmness, kUsualBend * lever_mm);
    }
  }
  PathStep step{equations.solve()};
  for (int view = 0; view < views && squares > 0; ++view) {
    ViewMotion& change = step.change[view];
    step.explained += squares_explained(sums[view], change) / squares;
    const double voxels =
        std::hypot(norm(change.shift_mm), lever_mm * radians(norm(change.turn_deg))) / scales.voxel_mm;
    const double shortening = std::max(voxels / kLongestStep, 1.0);
    change = {change.view, change.shift_mm / shortening, change.turn_deg / shortening};
  }
  return step;
}

}  // namespace conestream
