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
#include "stages/scatter/spectra.hpp"

namespace conestream {
namespace {

using namespace scatter;

/// Where an estimate stands between noise, blur and time.
struct Budget {
  int photons_per_key = 0;  // For a short arc. The keys of a longer path get fewer, down to half.
  int photons_in_all = 0;
  double reach_deg = 0;  // From any view to a key.
  double smoothing = 0;  // As a share of the panel's side.

  int photons_for(int keys) const { return std::clamp(photons_in_all / keys, photons_per_key / 2, photons_per_key); }
};

Budget budget_for(ScatterEstimator::Effort effort, BackendKind kind) {
  if (effort == ScatterEstimator::Effort::rough) return {2'400, 56'000, 7, 0.09};
  if (kind == BackendKind::cpu) return {24'000, 560'000, 7, 0.065};
  return {56'000, 1'800'000, 4.5, 0.05};
}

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

/// Each key's bins, band by band. `keys` are the scene's.
std::vector<std::vector<Bins>> scatter_of_keys(ScatterBackend& backend, const Scene& scene, std::span<KeyView> keys,
                                               int photons) {
  backend.load(scene);
  set_boosts(backend, keys);
  const std::vector<std::int64_t> tallies = backend.follow(keys, photons);
  std::vector<std::vector<Bins>> of_keys(keys.size());
  tbb::parallel_for(0, scene.key_count, [&](int key) {
    const auto own = std::span(tallies).subspan(key * scene.tallies_per_key(), scene.tallies_per_key());
    of_keys[key] = scatter_by_band(scene, keys[key], own, photons);
  });
  return of_keys;
}

std::unique_ptr<ScatterBackend> backend_for(BackendKind kind, [[maybe_unused]] int device) {
  if constexpr (gpu::kBuilt) {
    if (kind == BackendKind::cuda) return gpu::make_scatter_backend(device);
  }
  return cpu::make_scatter_backend();
}

ProjectionStack blank_pictures(std::span<const ScatterView> views, int columns, int rows) {
  constexpr int kSide = Smoothing::kPixelsAcross;
  if (columns < 1 || rows < 1) throw Error("scatter needs a panel with pixels");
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
  BackendKind kind;
  std::unique_ptr<ScatterBackend> backend;
  CrossSections tables;
};

ScatterEstimator::ScatterEstimator(BackendKind kind, int gpu)
    : state_(std::make_unique<State>(State{kind, backend_for(kind, gpu)})) {}

ScatterEstimator::~ScatterEstimator() = default;

ProjectionStack ScatterEstimator::estimate(const Volume& body, std::span<const ScatterView> views, int columns,
                                           int rows, Effort effort) {
  ProjectionStack pictures = blank_pictures(views, columns, rows);
  const PackedBody packed(body);
  if (packed.is_empty() || views.empty()) return pictures;
  const Budget budget = budget_for(effort, state_->kind);

  std::vector<const Spectrum*> view_spectra;
  std::vector<Traits> traits, key_traits;
  for (const ScatterView& view : views) {
    view_spectra.push_back(view.spectrum);
    traits.push_back(traits_of(view.pose, lit_area(view.lit, columns, rows), packed.grid()));
  }
  std::vector<KeyView> keys;
  for (const int view : choose_keys(traits, radians(budget.reach_deg))) {
    key_traits.push_back(traits[view]);
    keys.push_back(key_view(views[view].pose, views[view].lit, columns, rows, packed));
  }

  const Spectra spectra(view_spectra, state_->tables);
  const Scene scene = scene_of(packed, state_->tables, spectra.emissions(), keys, columns, rows);
  const int photons = budget.photons_for(scene.key_count);
  const std::vector<std::vector<Bins>> of_keys = scatter_of_keys(*state_->backend, scene, keys, photons);

  const double noise = 0.8 / std::sqrt(photons);  // As found behind a human trunk.
  const Smoothing smoothing(budget.smoothing);
  tbb::parallel_for(0, pictures.views(), [&](int view) {
    Bins bins{};
    for (const auto [key, share] : blend_for(traits[view], key_traits, noise)) {
      for (int band = 0; band < scene.band_count(); ++band) {
        add_to(bins, share * spectra.weight(view, band), of_keys[key][band]);
      }
    }
    smoothing.apply(bins, pictures.view(view));
  });
  return pictures;
}

}  // namespace conestream
