#include "pipeline/refine/scatter_estimator.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/support/memory.hpp"
#include "cpu/scatter/scatter_backend.hpp"
#include "gpu/device.hpp"
#include "gpu/scatter/scatter_backend.hpp"
#include "stages/scatter/key_views.hpp"
#include "stages/scatter/set_up.hpp"

namespace conestream {
namespace {

using namespace scatter;

struct Budget {
  int photons;       // For each key view.
  double reach;      // From any view to a key, in radians.
  double noise;      // What those photons leave in a key, as a share of its scatter.
  double smoothing;  // As a share of the panel's side.
};

Budget budget_for(ScatterEstimator::Effort effort) {
  if (effort == ScatterEstimator::Effort::rough) return {2'500, radians(7), 0.015, 0.1};
  return {25'000, radians(7), 0.005, 0.065};
}

/// The tube that the key views are run with has the mean of the views' spectra.
class Spectra {
 public:
  Spectra(std::span<const ScatterView> views, CrossSections& tables) {
    int levels = 0;
    for (const ScatterView& view : views) levels = std::max(levels, levels_for(*view.spectrum));
    tables.prepare(levels, *views.front().spectrum);
    const auto responses = std::span(tables.responses).first(levels);

    std::vector<double> mean(levels), shares;
    const Spectrum* last = nullptr;
    for (const ScatterView& view : views) {
      if (std::exchange(last, view.spectrum) != view.spectrum) shares = level_shares(*view.spectrum, responses);
      for (int level = 0; level < levels; ++level) mean[level] += shares[level] / static_cast<double>(views.size());
      of_views_.push_back(by_band(shares));
    }
    mean_ = by_band(mean);
    emissions_ = emissions_for(mean, responses);
  }

  std::span<const Emission> emissions() const { return emissions_; }

  /// How much more of a view's signal in air is in this band than of the mean's.
  float weight(int view, int band) const {
    return mean_[band] > 0 ? static_cast<float>(of_views_[view][band] / mean_[band]) : 0;
  }

 private:
  static std::vector<double> by_band(const std::vector<double>& levels) {
    std::vector<double> bands((levels.size() + kLevelsPerBand - 1) / kLevelsPerBand);
    for (std::size_t level = 0; level < levels.size(); ++level) bands[level / kLevelsPerBand] += levels[level];
    return bands;
  }

  std::vector<std::vector<double>> of_views_;
  std::vector<double> mean_;
  std::vector<Emission> emissions_;
};

/// Sets each key's boost from a trial, so that thin and thick bodies get the same number of first collisions.
void set_boosts(ScatterBackend& backend, std::span<KeyView> keys) {
  constexpr int kTrials = 512;
  const std::vector<float> trials = backend.try_out(kTrials);
  for (std::size_t key = 0; key < keys.size(); ++key) {
    const auto own = std::span(trials).subspan(key * kTrials, kTrials);
    const double collisions = std::accumulate(own.begin(), own.end(), 0.0) / kTrials;
    const bool meets_body = collisions > 1e-20 && keys[key].aim.width * keys[key].aim.height > 0;
    keys[key].boost = meets_body ? static_cast<float>(kCollisionsPerPhoton / collisions) : 0;
  }
}

std::unique_ptr<ScatterBackend> backend_for(BackendKind kind, [[maybe_unused]] int device) {
  if constexpr (gpu::kBuilt) {
    if (kind == BackendKind::cuda) return gpu::make_scatter_backend(device);
  }
  return cpu::make_scatter_backend();
}

ProjectionStack blank_pictures(std::span<const ScatterView> views, int columns, int rows) {
  constexpr int kSide = Smoothing::kPixelsAcross;
  ProjectionStack pictures{.columns = kSide, .rows = kSide};
  for (const ScatterView& view : views) {
    if (view.spectrum == nullptr) throw Error("scatter needs a spectrum for each view");
    const Pose& pose = view.pose;
    pictures.poses.push_back(
        {pose.source, pose.center, columns * pose.column_step / kSide, rows * pose.row_step / kSide});
  }
  if (!views.empty()) pictures.data = allocate_zeros(pictures.bytes());
  return pictures;
}

}  // namespace

class ScatterEstimator::State {
 public:
  std::unique_ptr<ScatterBackend> backend;
  CrossSections tables;
};

ScatterEstimator::ScatterEstimator(BackendKind kind, int gpu) : state_(std::make_unique<State>()) {
  state_->backend = backend_for(kind, gpu);
}

ScatterEstimator::~ScatterEstimator() = default;

ProjectionStack ScatterEstimator::estimate(const Volume& body, std::span<const ScatterView> views, int columns,
                                           int rows, Effort effort) {
  ProjectionStack pictures = blank_pictures(views, columns, rows);
  const PackedBody packed(body);
  if (packed.is_empty() || views.empty()) return pictures;
  const Budget budget = budget_for(effort);
  const Spectra spectra(views, state_->tables);

  std::vector<Traits> traits, key_traits;
  std::vector<KeyView> keys;
  for (const ScatterView& view : views) {
    traits.push_back(traits_of(view.pose, lit_area(view.lit, columns, rows), packed.grid()));
  }
  for (const int view : choose_keys(traits, budget.reach)) {
    key_traits.push_back(traits[view]);
    keys.push_back(key_view(views[view].pose, views[view].lit, columns, rows, packed));
  }

  const Scene scene = scene_of(packed, state_->tables, spectra.emissions(), keys, columns, rows);
  state_->backend->load(scene);
  set_boosts(*state_->backend, keys);
  const std::vector<std::int64_t> tallies = state_->backend->follow(keys, budget.photons);

  std::vector<std::vector<Bins>> of_keys(keys.size());
  tbb::parallel_for(0, scene.key_count, [&](int key) {
    const auto own = std::span(tallies).subspan(key * scene.tallies_per_key(), scene.tallies_per_key());
    of_keys[key] = scatter_by_band(scene, keys[key], own, budget.photons);
  });
  const Smoothing smoothing(budget.smoothing);
  tbb::parallel_for(0, pictures.views(), [&](int view) {
    Bins bins{};
    for (const auto [key, share] : blend_for(traits[view], key_traits, budget.noise)) {
      for (int band = 0; band < scene.band_count(); ++band) {
        const float weight = share * spectra.weight(view, band);
        if (weight == 0) continue;
        for (int bin = 0; bin < kBins; ++bin) bins[bin] += weight * of_keys[key][band][bin];
      }
    }
    smoothing.apply(bins, pictures.view(view));
  });
  return pictures;
}

}  // namespace conestream
