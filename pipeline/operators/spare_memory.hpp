#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "core/volume.hpp"

namespace conestream {

/// Blocks of memory that nobody holds, by their place and size. A block comes back from any thread, and may outlive
/// this.
class SpareMemory : public std::enable_shared_from_this<SpareMemory> {
 public:
  using Block = std::shared_ptr<void>;
  using Kind = std::pair<Location, std::size_t>;

  bool has(Kind kind) const {
    const std::scoped_lock lock(mutex_);
    return blocks_.contains(kind);
  }

  /// Null if there is none. It holds what its last user left.
  Block take(Kind kind) {
    const std::scoped_lock lock(mutex_);
    auto found = blocks_.extract(kind);
    return found ? std::move(found.mapped()) : nullptr;
  }

  /// The same block, which comes here when its last holder lets go.
  Block lend(Kind kind, Block block) {
    void* const memory = block.get();
    return {memory, [kind, held = std::move(block), home = weak_from_this()](void*) mutable {
              Block returned = std::move(held);
              if (const auto spares = home.lock()) {
                const std::scoped_lock lock(spares->mutex_);
                spares->blocks_.emplace(kind, std::move(returned));
              }
            }};
  }

 private:
  mutable std::mutex mutex_;
  std::multimap<Kind, Block> blocks_;
};

}  // namespace conestream
