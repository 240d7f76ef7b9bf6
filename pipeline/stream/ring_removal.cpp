#include "pipeline/stream/ring_removal.hpp"

#include <tbb/parallel_for_each.h>

#include <algorithm>
#include <cmath>
#include <mutex>

namespace conestream {

RingRemoval::RingRemoval(const Partition& partition, BackendKind kind, Reread reread)
    : plan_(partition.plan), finder_(plan_), reread_(std::move(reread)) {
  if (!partition.stack) return;
  std::vector<Pose> poses(plan_.views());
  for (int view = 0; view < plan_.views(); ++view) poses[view] = plan_.panel(view, plan_.coverage().angle(view)).pose;
  const ViewLayout& layout = plan_.layout();
  operators_.emplace(kind, OperatorOptions{.gpu = partition.lanes[0].gpu});
  stack_ = operators_->make_stack(layout.binned_columns, layout.binned_rows, std::move(poses), *partition.stack);
}

void RingRemoval::remove(const std::vector<int>& views) {
  offsets_ = finder_.offsets(stack_ ? operators_->mean_view(*stack_, views) : mean_of_frames(views));
  if (stack_) operators_->subtract(offsets_, *stack_);
}

const float* RingRemoval::corrected(int view, void* frame_buffer) const {
  if (stack_) return stack_->view(view);
  auto* const integrals = static_cast<float*>(frame_buffer);
  std::ranges::transform(reread_(view).pixels, offsets_.pixels, integrals, std::minus());
  return integrals;
}

Image<float> RingRemoval::mean_of_frames(const std::vector<int>& views) const {
  constexpr double kSteps = 1 << 24;  // A sum of whole numbers does not depend on the order in which threads add to it.
  Image<float> mean(plan_.layout().binned_columns, plan_.layout().binned_rows);
  std::vector<std::int64_t> sums(mean.pixels.size());
  std::mutex mutex;
  tbb::parallel_for_each(views, [&](int view) {
    const Image<float> integrals = reread_(view);
    const std::scoped_lock lock(mutex);
    for (std::size_t pixel = 0; pixel < sums.size(); ++pixel)
      sums[pixel] += std::llrint(kSteps * integrals.pixels[pixel]);
  });
  const double scale = 1 / (kSteps * static_cast<double>(views.size()));
  std::ranges::transform(sums, mean.pixels.begin(), [=](std::int64_t sum) { return scale * static_cast<double>(sum); });
  return mean;
}

}  // namespace conestream
