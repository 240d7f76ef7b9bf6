#include "cpu/projection/half_planes.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/projection/half_planes.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {
namespace {

/// The samples of one half plane on their way from places to values. Each array is padded to whole vectors.
class SampledLine {
 public:
  explicit SampledLine(std::size_t room) : room_(room), words_(3 * room), floats_(3 * room) {}

  int count() const { return count_; }
  const float* values() const { return floats_.data() + 2 * room_; }

  /// Lanes beyond the line's end repeat its last sample.
  HWY_INLINE void locate(const Image<std::uint16_t>& picture, const HalfPlaneLines& lines, const HalfPlane& plane) {
    const Floats floats;
    std::array<float, 3> step{};
    for (int axis = 0; axis < 3; ++axis) {
      step[axis] = lines.step[axis] + plane.cosine * lines.step_by_cosine[axis] + plane.sine * lines.step_by_sine[axis];
    }
    const std::array<float, 3> start = lines.start;
    const Vector right = Set(floats, picture.columns - 1.001F), bottom = Set(floats, picture.rows - 1.001F);
    const Vector columns = Set(floats, picture.columns);
    const int count = count_ = plane.samples;
    std::int32_t* const pixels = words_.data();
    float *const across = floats_.data(), *const down = across + room_;
    Vector numbers = Iota(floats, 1);
    for (int first = 0; first < count; first += kLanes, numbers = Add(numbers, Set(floats, kLanes))) {
      const Vector t = Min(numbers, Set(floats, count));
      const Vector per_w = Div(Set(floats, 1), MulAdd(t, Set(floats, step[2]), Set(floats, start[2])));
      const Vector x = clamped(Mul(MulAdd(t, Set(floats, step[0]), Set(floats, start[0])), per_w), Zero(floats), right);
      const Vector y =
          clamped(Mul(MulAdd(t, Set(floats, step[1]), Set(floats, start[1])), per_w), Zero(floats), bottom);
      const Vector column = Floor(x), row = Floor(y);
      StoreU(as_int(MulAdd(row, columns, column)), Ints(), pixels + first);
      StoreU(Sub(x, column), floats, across + first);
      StoreU(Sub(y, row), floats, down + first);
    }
  }

  /// One load of 32 bits brings a pixel and its right neighbour. Plain loads take a third of the time of AMD's gathers.
  HWY_INLINE void fetch(const Image<std::uint16_t>& picture) {
    const std::uint16_t *const top = picture.pixels.data(), *const below = top + picture.columns;
    std::int32_t *const pixels = words_.data(), *const upper = pixels + room_, *const lower = upper + room_;
    const int count = count_;
#pragma GCC unroll 4
    for (int index = 0; index < count; ++index) {
      const int pixel = pixels[index];
      std::memcpy(upper + index, top + pixel, sizeof *upper);
      std::memcpy(lower + index, below + pixel, sizeof *lower);
    }
  }

  HWY_INLINE void interpolate() {
    const Floats floats;
    const std::int32_t *const upper = words_.data() + room_, *const lower = upper + room_;
    float *const across = floats_.data(), *const down = across + room_, *const values = down + room_;
    for (int first = 0, count = count_; first < count; first += kLanes) {
      const Vector share = LoadU(floats, across + first);
      const Vector top = between_halves(upper + first, share), bottom = between_halves(lower + first, share);
      StoreU(MulAdd(LoadU(floats, down + first), Sub(bottom, top), top), floats, values + first);
    }
  }

 private:
  HWY_INLINE static Vector between_halves(const std::int32_t* words, Vector share) {
    const hn::RebindToUnsigned<Floats> bits;
    const auto both = BitCast(bits, LoadU(Ints(), words));
    const Vector left = ConvertTo(Floats(), BitCast(Ints(), And(both, Set(bits, 0xFFFF))));
    const Vector right = ConvertTo(Floats(), BitCast(Ints(), hn::ShiftRight<16>(both)));
    return MulAdd(share, Sub(right, left), left);
  }

  std::size_t room_;
  int count_ = 0;
  std::vector<std::int32_t> words_;  ///< Each sample's pixel, the pair of levels there, and the pair below.
  std::vector<float> floats_;        ///< How far across and down it lies from that pixel, and its value.
};

HWY_INLINE float faded_change(const float* before, const float* now, const float* weights, int count) {
  const Floats floats;
  const Vector per_sample = Set(floats, 1.0F / (count + 1));
  Vector sum = Zero(floats), numbers = Iota(floats, 1);
  for (int first = 0; first < count; first += kLanes, numbers = Add(numbers, Set(floats, kLanes))) {
    // The fade keeps a feature near the edge from counting in one view and not in the other. Past the end it is 0.
    const Vector along = Mul(numbers, per_sample), square = Mul(along, along);
    const Vector fade = ZeroIfNegative(NegMulAdd(square, square, Set(floats, 1)));
    const Vector change = Sub(LoadU(floats, now + first), LoadU(floats, before + first));
    sum = MulAdd(Mul(change, LoadU(floats, weights + first)), Mul(fade, fade), sum);
  }
  return GetLane(SumOfLanes(floats, sum));
}

void sum_plane_changes(const Image<std::uint16_t>& picture, const HalfPlaneLines& lines,
                       std::span<const HalfPlane> planes, std::span<const float> weights, std::span<float> changes) {
  const std::size_t room = weights.size() + kMostLanes;
  std::vector<float> padded_weights(room);
  std::ranges::copy(weights, padded_weights.begin());
  // Each step works on another line. A vector that is loaded straight after its lanes were stored has to wait for them.
  std::array ring{SampledLine(room), SampledLine(room), SampledLine(room), SampledLine(room)};
  const std::size_t count = planes.size();
  for (std::size_t turn = 0; turn < count + 3; ++turn) {
    SampledLine &newest = ring[turn % 4], &located = ring[(turn + 3) % 4], &now = ring[(turn + 2) % 4];
    const SampledLine& before = ring[(turn + 1) % 4];
    if (turn <= count) newest.locate(picture, lines, turn == 0 ? planes.back() : planes[turn - 1]);
    now.interpolate();
    if (turn >= 3) {
      changes[turn - 3] =
          faded_change(before.values(), now.values(), padded_weights.data(), std::min(before.count(), now.count()));
    }
    located.fetch(picture);
  }
}

}  // namespace
}  // namespace conestream::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace conestream::cpu {
namespace {

HWY_EXPORT(sum_plane_changes);

}  // namespace

void sum_changes(const Image<std::uint16_t>& picture, const HalfPlaneLines& lines, std::span<const HalfPlane> planes,
                 std::span<const float> weights, std::span<float> changes) {
  HWY_DYNAMIC_DISPATCH(sum_plane_changes)(picture, lines, planes, weights, changes);
}

}  // namespace conestream::cpu
#endif
