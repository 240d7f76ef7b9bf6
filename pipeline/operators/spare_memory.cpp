#include "pipeline/operators/spare_memory.hpp"

namespace conestream {

SpareMemory::Spares::const_iterator SpareMemory::best_for(Size size) const {
  const auto found = spares_.lower_bound(size);
  const Size largest{size.first, size.second + size.second / 4};
  return found != spares_.end() && found->first <= largest ? found : spares_.end();
}

bool SpareMemory::has(Size size) const {
  const std::scoped_lock lock(mutex_);
  return best_for(size) != spares_.end();
}

SpareMemory::Block SpareMemory::take(Size size) {
  const std::scoped_lock lock(mutex_);
  const auto found = best_for(size);
  if (found == spares_.end()) return nullptr;
  auto taken = spares_.extract(found);
  return lend(taken.key(), std::move(taken.mapped().block));
}

SpareMemory::Block SpareMemory::lend(Size size, Block block) {
  void* const memory = block.get();
  return {memory, [size, held = std::move(block), home = weak_from_this()](void*) mutable {
            Spare spare{std::move(held)};
            if (const auto alive = home.lock()) {
              const std::scoped_lock lock(alive->mutex_);
              alive->spares_.emplace(size, std::move(spare));
            }
          }};
}

void SpareMemory::free_idle() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(spares_, [](const auto& entry) { return entry.second.is_idle; });
  for (auto& entry : spares_) entry.second.is_idle = true;
}

void SpareMemory::free_all(Location location) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(spares_, [location](const auto& entry) { return entry.first.first == location; });
}

}  // namespace conestream
