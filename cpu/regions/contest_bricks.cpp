#include "cpu/regions/contest_bricks.hpp"

#include "cpu/regions/region_tiles.hpp"
#include "stages/regions/brick_paths.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/regions/contest_bricks.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {
namespace {

struct OneThread : SharedNodes {
  /// The calls are independent, so the compiler may make a row's into the lanes of a vector.
  template <int columns, int rows, class Work>
  static bool any(Work work) {
    int found = 0;
    for (int row = 0; row < rows; ++row) {
#pragma GCC unroll 1
      for (int column = 0; column < columns; ++column) found |= work(column, row) ? 1 : 0;
    }
    return found != 0;
  }
};

}  // namespace

HWY_FLATTEN void settle_brick(const Arena& arena, const Steps& steps, Slot slot,
                              const std::function<void(Slot)>& wake) {
  BrickPaths<OneThread> paths;
  paths.settle(arena, steps, slot, std::ref(wake));
}

}  // namespace conestream::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace conestream::cpu {

HWY_EXPORT(settle_brick);

void settle_brick(const Arena& arena, const Steps& steps, Slot slot, const std::function<void(Slot)>& wake) {
  HWY_DYNAMIC_DISPATCH(settle_brick)(arena, steps, slot, wake);
}

}  // namespace conestream::cpu
#endif
