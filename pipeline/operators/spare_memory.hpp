#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "core/volume.hpp"

namespace conestream {

/// Blocks of memory that nobody holds. A block comes back from any thread, and may outlive this.
class SpareMemory : public std::enable_shared_from_this<SpareMemory> {
 public:
  using Block = std::shared_ptr<void>;
  using Size = std::pair<Location, std::size_t>;

  bool has(Size size) const;

  /// A spare that is this large or a little larger, or else null. It holds what its last user left.
  Block take(Size size);

  /// The same block, which comes here when its last holder lets go.
  Block lend(Size size, Block block);

  /// Frees the blocks that nobody has used since the last call.
  void free_idle();

  void free_all(Location location);

 private:
  struct Spare {
    Block block;
    bool is_idle = false;
  };
  using Spares = std::multimap<Size, Spare>;

  Spares::const_iterator best_for(Size size) const;

  mutable std::mutex mutex_;
  Spares spares_;
};

}  // namespace conestream
