#pragma once

#include <array>
#include <functional>
#include <memory>

#include "core/setup.hpp"
#include "pipeline/refine/views/measured_views.hpp"
#include "stages/backend.hpp"

namespace conestream {

/// Takes a scan's frames to the back end as line integrals, with the corrections that the quick volume had. If the beam
/// is stated, the water curve is left out, since the model of the beam takes its place.
class ViewLoader {
 public:
  ViewLoader(const Setup& setup, BackendKind kind);

  const ScanPlan& plan() const { return plan_; }

  /// Merges `binning` pixels each way. `advance` hears the share that is done.
  MeasuredViews load(Operators& operators, const MeasuredScan& scan, const ScanShape& shape, int binning,
                     const std::function<void(double)>& advance);

 private:
  std::vector<BatchView> stage(std::span<const MeasuredFrame> frames, int buffer, const ProjectionStack& kept) const;
  void remove_rings(Operators& operators, const Volume& mean_view, const ProjectionStack& stack) const;

  bool removes_rings_;
  ScanPlan plan_;
  PixelTables tables_;
  int batch_views_;
  std::unique_ptr<Backend> backend_;
  std::array<std::shared_ptr<void>, 2> buffers_;  ///< One is filled while the back end reads the other.
};

}  // namespace conestream
