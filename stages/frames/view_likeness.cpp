#include "stages/frames/view_likeness.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/setup/detector.hpp"
#include "core/setup/geometry.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

/// Neighbours may differ by this many times what a view differs from its nearest few, wherever those are in the order.
constexpr float kMostUnlike = 2.5F;

float distance(const Thumbnail& one, const Thumbnail& other) {
  const auto square = [](float a, float b) { return (a - b) * (a - b); };
  return std::sqrt(
      std::transform_reduce(one.cells.begin(), one.cells.end(), other.cells.begin(), 0.0F, std::plus(), square));
}

/// To the fourth most similar view: two steps of a scan, or one if a symmetric object looks the same from four sides.
float near_distance(const std::vector<Thumbnail>& views, int view) {
  constexpr int kRank = 4;
  std::vector<float> distances(views.size());
  std::ranges::transform(views, distances.begin(),
                         [&](const Thumbnail& other) { return distance(views[view], other); });
  std::ranges::nth_element(distances, distances.begin() + kRank);
  return distances[kRank];
}

}  // namespace

Thumbnail thumbnail_of(const Frame& frame, const Detector& detector) {
  constexpr int kSamples = 4, kAcross = kSamples * Thumbnail::kSide;
  const Image<float>& dark = detector.flat_field.dark;
  Thumbnail thumbnail;
  frame.visit([&](auto raw) {
    for (int j = 0; j < kAcross; ++j) {
      for (int i = 0; i < kAcross; ++i) {
        const int pixel =
            (2 * j + 1) * frame.rows / (2 * kAcross) * frame.columns + (2 * i + 1) * frame.columns / (2 * kAcross);
        const float value = static_cast<float>(raw[pixel]) - (dark.empty() ? 0 : dark.pixels[pixel]);
        if (!std::isfinite(value)) continue;
        thumbnail.cells[j / kSamples * Thumbnail::kSide + i / kSamples] += value / (kSamples * kSamples);
      }
    }
  });
  const auto mean = [&] {
    return std::reduce(thumbnail.cells.begin(), thumbnail.cells.end()) / std::ssize(thumbnail.cells);
  };
  thumbnail.signal = detector.values == Values::intensity ? mean() : 1;
  if (detector.values == Values::intensity) {
    // The offset keeps the noise of the darkest cells from drowning the rest.
    const float offset = 0.01F * std::abs(thumbnail.signal) + 1e-20F;
    for (float& cell : thumbnail.cells) cell = std::log(std::max(cell, 0.0F) + offset);
  }
  const float level = mean();
  for (float& cell : thumbnail.cells) cell -= level;
  return thumbnail;
}

std::optional<int> view_out_of_order(const std::vector<Thumbnail>& views, const Geometry& geometry) {
  constexpr int kFewestViews = 16, kStepsLookedAt = 32, kFewestBreaks = 3;
  const int last = static_cast<int>(views.size()) - 1;
  if (last < kFewestViews) return std::nullopt;
  const auto travel = [&](int from, int to) { return norm(geometry.poses[to].source - geometry.poses[from].source); };
  std::vector<double> travels, signals;
  for (int view = 0; view < last; ++view) {
    travels.push_back(travel(view, view + 1));
    signals.push_back(views[view].signal);
  }
  const double longest_step = 1.5 * median(travels), faintest = 0.1 * quantile(signals, 0.9);

  std::vector<std::pair<float, int>> steps;
  for (int view = 0; view < last; ++view) {
    if (travels[view] > longest_step || std::min(views[view].signal, views[view + 1].signal) < faintest) continue;
    steps.emplace_back(distance(views[view], views[view + 1]), view);
  }
  std::ranges::sort(steps, std::greater());
  steps.resize(std::min<std::size_t>(steps.size(), kStepsLookedAt));
  // One break may be a jolt. But if the ends of an open arc join up too, its two parts have changed places. A break
  // is then at the arc's true ends, whose nearest views all lie to one side, so it stands out less.
  constexpr float kMostUnlikeAtEnds = 1.3F;
  const float across_ends = distance(views[last], views[0]);
  const bool ends_join = travel(last, 0) > 4 * longest_step && across_ends <= near_distance(views, 0);
  int breaks = 0;
  for (const auto& [step, view] : steps) {
    const auto [nearer, farther] = std::minmax({near_distance(views, view), near_distance(views, view + 1)});
    if (nearer == 0) continue;
    if (ends_join && step > kMostUnlike * across_ends && step > kMostUnlikeAtEnds * farther) return view;
    if (step > kMostUnlike * farther && ++breaks == kFewestBreaks) return view;
  }
  return std::nullopt;
}

}  // namespace conestream
