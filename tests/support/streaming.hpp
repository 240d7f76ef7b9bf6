#pragma once

#include <random>

#include "tests/support/backends.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {

using Feed = Reconstructor::Feed;

class StreamedScans : public OnBothBackends {
 protected:
  /// Half precision rounds partial sums by the batch.
  double rounding_hu() const { return GetParam() == BackendKind::cuda ? 2 : 0.05; }

  static Reconstruction stream(Reconstructor& reconstructor, const std::vector<Frame>& frames,
                               const std::vector<int>& order, const std::vector<double>& measured = {}) {
    reconstructor.begin();
    for (const int view : order) {
      Projection projection = projection_of(frames, view);
      if (!measured.empty()) projection.angle_deg = measured[view];
      reconstructor.add(projection);
    }
    return reconstructor.finish();
  }

  static std::vector<int> range(int first, int end) {
    std::vector<int> views(end - first);
    std::iota(views.begin(), views.end(), first);
    return views;
  }

  static int views_backprojected(const Reconstruction& result) {
    int views = 0;
    for (const BatchTimes& batch : result.batches) views += batch.views;
    return views;
  }

  Reconstruction stored(const std::vector<double>& angles) const {
    Scanner exact = scanner;
    exact.angles = angles;
    return reconstruct(exact.setup(), exact_frames(exact.setup(), phantom), GetParam());
  }

  Scanner scanner{.grid = Grid::centered({40, 40, 16}, {2.4, 2.4, 2.4})};
  Phantom phantom = ball_with_beads();
  std::mt19937 random{7};
};

}  // namespace conestream::test
