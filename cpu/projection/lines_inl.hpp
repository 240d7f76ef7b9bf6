// The inner loop of backprojection and of projection: bilinear samples along a vertical line of a picture that is
// stored column by column. In one the picture is a view and the samples are voxels. In the other it is a plane of
// voxels, and they are rays.
//
// Highway includes this once for each instruction set, which is what the second guard allows.
#ifndef CONESTREAM_CPU_LINES
#define CONESTREAM_CPU_LINES
#include <cstdint>

namespace conestream::cpu {

/// A picture's border of zeros must hold kMostParts vectors.
constexpr int kMostLanes = 16, kMostParts = 4;

/// The row of the first sample, and the step to the next, which is negative.
struct Line {
  float row, row_step;
};

}  // namespace conestream::cpu
#endif

#if defined(CONESTREAM_CPU_LINES_TARGET) == defined(HWY_TARGET_TOGGLE)
#ifdef CONESTREAM_CPU_LINES_TARGET
#undef CONESTREAM_CPU_LINES_TARGET
#else
#define CONESTREAM_CPU_LINES_TARGET
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kMostLanes>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;

/// The two columns that a line lies between, with their weights.
struct ColumnPair {
  const float *left, *right;
  float left_weight, right_weight;

  HWY_INLINE Vector load(int row) const {
    const Floats floats;
    return MulAdd(Set(floats, left_weight), LoadU(floats, left + row),
                  Mul(Set(floats, right_weight), LoadU(floats, right + row)));
  }

  HWY_INLINE Vector gather(int first_row, hn::Vec<Ints> rows) const {
    const Floats floats;
    return MulAdd(Set(floats, left_weight), GatherIndex(floats, left + first_row, rows),
                  Mul(Set(floats, right_weight), GatherIndex(floats, right + first_row, rows)));
  }
};

HWY_INLINE void add_between(Vector above, Vector below, Vector fraction, float* sums) {
  const Floats floats;
  Store(MulAdd(fraction, Sub(below, above), Add(above, Load(floats, sums))), floats, sums);
}

/// Where the rows under a vector of samples fit in `kParts` vectors, loads and shuffles do a gather's work far faster.
template <int kParts>
HWY_INLINE void add_by_shuffles(ColumnPair pair, Line line, int rows, int samples, float* sums) {
  const Floats floats;
  const Ints ints;
  const int lanes = static_cast<int>(Lanes(floats));
  const auto last_lane = static_cast<float>(lanes - 1);
  // Rows are in fixed point, which keeps the scalar work off the vector units. They fall along the line, so the last
  // lane has the first row.
  constexpr int kBits = 24, kFraction = (1 << kBits) - 1;
  constexpr float kOne = 1 << kBits;
  const auto spread = ConvertTo(ints, Mul(Set(floats, line.row_step * kOne), Iota(floats, -last_lane)));
  const auto step = static_cast<std::int64_t>(line.row_step * kOne);
  std::int64_t first = static_cast<std::int64_t>(line.row * kOne) + step * (lanes - 1);
  for (int k = 0; k < samples; k += lanes, first += step * lanes) {
    if (first >> kBits <= -kParts * lanes || first >> kBits >= rows) continue;
    const auto base = static_cast<int>(first >> kBits);
    const auto place = Add(spread, Set(ints, static_cast<int>(first & kFraction)));
    const auto whole = hn::ShiftRight<kBits>(place);
    const auto next = Add(whole, Set(ints, 1));
    const auto upper = IndicesFromVec(floats, And(whole, Set(ints, lanes - 1)));
    const auto lower = IndicesFromVec(floats, And(next, Set(ints, lanes - 1)));
    Vector part = pair.load(base), above = TableLookupLanes(part, upper), below = TableLookupLanes(part, lower);
    for (int offset = lanes; offset < kParts * lanes; offset += lanes) {
      part = pair.load(base + offset);
      above = IfThenElse(RebindMask(floats, Gt(next, Set(ints, offset))), TableLookupLanes(part, upper), above);
      below = IfThenElse(RebindMask(floats, Gt(next, Set(ints, offset - 1))), TableLookupLanes(part, lower), below);
    }
    add_between(above, below, Mul(ConvertTo(floats, And(place, Set(ints, kFraction))), Set(floats, 1 / kOne)),
                sums + k);
  }
}

HWY_INLINE void add_by_gathers(ColumnPair pair, Line line, int rows, int samples, float* sums) {
  const Floats floats;
  for (int k = 0; k < samples; k += static_cast<int>(Lanes(floats))) {
    const Vector from_border = MulAdd(Iota(floats, k), Set(floats, line.row_step), Set(floats, line.row + 1));
    const Vector place = Min(Max(from_border, Zero(floats)), Set(floats, static_cast<float>(rows + 1)));
    const auto whole = ConvertTo(Ints(), place);
    add_between(pair.gather(-1, whole), pair.gather(0, whole), Sub(place, ConvertTo(floats, whole)), sums + k);
  }
}

/// Adds the samples to `sums`, which is aligned and has room for whole vectors. The columns have `rows` rows.
HWY_INLINE void add_line(ColumnPair pair, Line line, int rows, int samples, float* sums) {
  const auto lanes = static_cast<float>(Lanes(Floats()));
  const float parts = (2.001F - line.row_step * (lanes - 1)) / lanes;
  if (parts < 1) {
    add_by_shuffles<1>(pair, line, rows, samples, sums);
  } else if (parts < 2) {
    add_by_shuffles<2>(pair, line, rows, samples, sums);
  } else if (parts < 3) {
    add_by_shuffles<3>(pair, line, rows, samples, sums);
  } else if (parts < kMostParts) {
    add_by_shuffles<kMostParts>(pair, line, rows, samples, sums);
  } else {
    add_by_gathers(pair, line, rows, samples, sums);
  }
}

}  // namespace conestream::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
