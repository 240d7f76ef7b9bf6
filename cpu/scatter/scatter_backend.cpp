#include "cpu/scatter/scatter_backend.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <mutex>

#include "stages/scatter/detection.hpp"

// Highway compiles this file once for each instruction set, and picks one at run time. The compiler vectorises the
// bundles of rays by itself.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/scatter/scatter_backend.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {
namespace {

using scatter::Photon;

void find_outlooks(const scatter::Scene& scene, int key, scatter::Outlook* outlooks) {
  for (int cell = 0; cell < scene.cells.count; ++cell) outlooks[cell] = scatter::outlook_from(scene, key, cell);
}

/// Adds to the tallies of one key view.
void follow_photons(const scatter::Scene& scene, int key, Span numbers, std::int64_t* tallies) {
  std::vector<Photon> collisions, detected;
  const auto collide = [&](const Photon& photon) HWY_ATTR { collisions.push_back(photon); };
  const auto detect = [&](const Photon& photon) HWY_ATTR { detected.push_back(photon); };
  for (int number = numbers.first; number <= numbers.last; ++number) {
    scatter::emit(scene, key, number, collide);
    while (!collisions.empty()) {
      const Photon photon = collisions.back();
      collisions.pop_back();
      scatter::scatter_at(scene, photon, detect, collide);
    }
    for (const Photon& photon : detected) {
      const auto detection = scatter::detect<scatter::kRays>(scene, photon, 0);
      for (int ray = 0; ray < scatter::kRays; ++ray) tallies[detection.first_tally + ray] += detection.signals[ray];
    }
    detected.clear();
  }
}

}  // namespace
}  // namespace conestream::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace conestream::cpu {
namespace {

HWY_EXPORT(find_outlooks);
HWY_EXPORT(follow_photons);

class CpuScatter final : public scatter::ScatterBackend {
 public:
  void load(const scatter::Scene& scene) override {
    scene_ = scene;
    outlooks_.resize(static_cast<std::size_t>(scene.key_count) * scene.cells.count);
    scene_.outlooks = outlooks_.data();
    tbb::parallel_for(0, scene.key_count, [&](int key) {
      HWY_DYNAMIC_DISPATCH(find_outlooks)(scene_, key, &outlooks_[key * scene.cells.count]);
    });
  }

  std::vector<float> try_out(int photons) override {
    std::vector<float> collisions(static_cast<std::size_t>(scene_.key_count) * photons);
    tbb::parallel_for(0, scene_.key_count * photons, [&](int index) {
      collisions[index] = scatter::emit(scene_, index / photons, index % photons, [](const scatter::Photon&) {});
    });
    return collisions;
  }

  std::vector<std::int64_t> follow(std::span<const scatter::KeyView> keys, int photons) override {
    constexpr int kPhotonsPerTask = 2048;
    scene_.keys = keys.data();
    const std::size_t per_key = scene_.tallies_per_key();
    const int tasks_per_key = (photons + kPhotonsPerTask - 1) / kPhotonsPerTask;
    std::vector<std::int64_t> tallies(keys.size() * per_key);
    std::mutex mutex;
    tbb::parallel_for(0, scene_.key_count * tasks_per_key, [&](int task) {
      const int key = task / tasks_per_key, first = task % tasks_per_key * kPhotonsPerTask;
      const Span numbers{first, std::min(first + kPhotonsPerTask, photons) - 1};
      std::vector<std::int64_t> own(per_key);
      HWY_DYNAMIC_DISPATCH(follow_photons)(scene_, key, numbers, own.data());
      const std::scoped_lock lock(mutex);
      std::transform(own.begin(), own.end(), &tallies[key * per_key], &tallies[key * per_key], std::plus());
    });
    return tallies;
  }

 private:
  scatter::Scene scene_;
  std::vector<scatter::Outlook> outlooks_;
};

}  // namespace

std::unique_ptr<scatter::ScatterBackend> make_scatter_backend() { return std::make_unique<CpuScatter>(); }

}  // namespace conestream::cpu
#endif
