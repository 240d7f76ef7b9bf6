// The inner loop of backprojection and of projection: bilinear samples along vertical lines of a picture that is
// stored column by column. In one the picture is a view and the samples are voxels. In the other it is a plane of
// voxels, and they are rays.
#if defined(CONESTREAM_CPU_LINES) == defined(HWY_TARGET_TOGGLE)
#ifdef CONESTREAM_CPU_LINES
#undef CONESTREAM_CPU_LINES
#else
#define CONESTREAM_CPU_LINES
#endif

#include <algorithm>
#include <cstddef>

#include "cpu/projection/windows_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {

/// Columns of floats that start `pitch` apart. Each has a window's worth of zeros above and below it.
struct Columns {
  const float* first;
  int pitch, rows;
};

/// Neighbouring lines. Each property is an array, so that a vector can work on many lines.
struct alignas(64) Lines {
  static constexpr int kCount = 16;

  int left[kCount], right[kCount];  ///< The columns that a line lies between.
  float right_share[kCount];
  float weight[kCount];                       ///< A line that has none is skipped, and only needs finite numbers.
  float row[kCount], row_step[kCount];        ///< The first sample's row, and the step to the next, which is negative.
  float first_row[kCount], last_row[kCount];  ///< All other rows of the two columns are zero.
};

/// The sums of the samples along Lines. A vector holds only as many samples as lie in one window.
template <class Window>
class LineSums {
 public:
  /// Long lines pay for their set-up, and the sums of these still fit in the first-level cache.
  static constexpr int kLinePitch = 336;
  static constexpr int kMostVectors = std::min(kLinePitch / kLanes, 64);

  /// How many samples a vector can hold, if no line takes more than `steepest` rows a step.
  static int samples_per_vector(float steepest) {
    constexpr float kRounding = 1e-3F;
    const float steps = (Window::kRows - 2) / (steepest + kRounding);
    return static_cast<int>(std::min<float>(kLanes - 1, steps)) + 1;
  }

  /// Cuts `samples` evenly into as few parts as start() takes, and gives the size of a part.
  static int samples_per_part(int samples, int per_vector) {
    const int vectors = (samples + per_vector - 1) / per_vector, parts = (vectors + kMostVectors - 1) / kMostVectors;
    return (vectors + parts - 1) / parts * per_vector;
  }

  void start(int samples, int per_vector) {
    per_vector_ = per_vector;
    vectors_ = (samples + per_vector - 1) / per_vector;
    for (auto& line : sums_) std::fill_n(line, vectors_ * kLanes, 0.0F);
  }

  /// The first line's sum for a sample. Those of the next lines follow, kLinePitch apart.
  const float* at(int sample) const { return &sums_[0][sample / per_vector_ * kLanes + sample % per_vector_]; }

  HWY_INLINE void add(const Columns& picture, const Lines& lines) {
    Plan plan;
    for (int line = 0; line < Lines::kCount; line += kLanes) {
      plan_columns(lines, line, plan);
      plan_windows(picture, lines, line, plan);
    }
    const Floats floats;
    const Vector steps_from_last = Min(Iota(floats, 1 - per_vector_), Zero(floats));
    for (std::ptrdiff_t line = 0; line < Lines::kCount; ++line) {
      const float* const near = picture.first + std::ptrdiff_t{plan.near[line]} * picture.pitch;
      const float* const far = picture.first + std::ptrdiff_t{plan.far[line]} * picture.pitch;
      const Vector far_ratio = Set(floats, plan.far_ratio[line]), weight = Set(floats, plan.near_weight[line]);
      const Vector spread = MulAdd(steps_from_last, Set(floats, lines.row_step[line]), Set(floats, kFirstPlace));
      const auto blended = [&](std::ptrdiff_t offset) HWY_ATTR {
        return MulAdd(far_ratio, LoadU(floats, far + offset), LoadU(floats, near + offset));
      };
      const std::ptrdiff_t end = plan.end_vector[line];
      for (std::ptrdiff_t vector = plan.first_vector[line]; vector < end; ++vector) {
        const std::ptrdiff_t first = plan.first_offset[vector][line];
        const std::ptrdiff_t second = Window::second_offset(first, plan.second_offset[vector][line]);
        const Vector places = Add(spread, Set(floats, plan.last_place[vector][line]));
        float* const sums = &sums_[line][vector * kLanes];
        Store(MulAdd(Window::sample(blended(first), blended(second), places), weight, Load(floats, sums)), floats,
              sums);
      }
    }
  }

 private:
  /// What the inner loop needs of each line. Vectors work it out for all lines at once, which is quicker than scalars.
  struct alignas(64) Plan {
    int near[Lines::kCount], far[Lines::kCount];
    float far_ratio[Lines::kCount], near_weight[Lines::kCount];
    int first_vector[Lines::kCount], end_vector[Lines::kCount];
    int first_offset[kMostVectors][Lines::kCount], second_offset[kMostVectors][Lines::kCount];
    /// How far below its window's first row a vector's last sample lies. That sample is the highest.
    float last_place[kMostVectors][Lines::kCount];
  };

  /// With the nearer column's share taken out as a factor, one operation blends two columns.
  HWY_INLINE static void plan_columns(const Lines& lines, int line, Plan& plan) {
    const Floats floats;
    const Ints ints;
    const Vector right_share = Load(floats, lines.right_share + line), left_share = Sub(Set(floats, 1), right_share);
    const auto is_left_near = RebindMask(ints, Gt(left_share, right_share));
    const auto left = Load(ints, lines.left + line), right = Load(ints, lines.right + line);
    Store(IfThenElse(is_left_near, left, right), ints, plan.near + line);
    Store(IfThenElse(is_left_near, right, left), ints, plan.far + line);
    const Vector near_share = Max(left_share, right_share);
    Store(Div(Min(left_share, right_share), near_share), floats, plan.far_ratio + line);
    Store(Mul(near_share, Load(floats, lines.weight + line)), floats, plan.near_weight + line);
  }

  HWY_INLINE void plan_windows(const Columns& picture, const Lines& lines, int line, Plan& plan) const {
    const Floats floats;
    const Vector row = Load(floats, lines.row + line), step = Load(floats, lines.row_step + line);
    const Vector one = Set(floats, 1), per_vector = Set(floats, static_cast<float>(per_vector_));
    const Vector vectors_per_row = Div(one, Min(Mul(step, per_vector), Set(floats, -1e-9F)));
    const Vector most =
        IfThenZeroElse(Eq(Load(floats, lines.weight + line), Zero(floats)), Set(floats, static_cast<float>(vectors_)));
    const Vector first = Mul(Sub(Add(Load(floats, lines.last_row + line), one), row), vectors_per_row);
    const Vector last = Mul(Sub(Sub(Load(floats, lines.first_row + line), one), row), vectors_per_row);
    Store(as_int(Floor(clamped(first, Zero(floats), most))), Ints(), plan.first_vector + line);
    Store(as_int(Floor(clamped(Add(last, one), Zero(floats), most))), Ints(), plan.end_vector + line);

    // A window that is moved to the border of zeros was all zeros anyway.
    const Vector highest = Set(floats, -Window::kRows), lowest = Set(floats, static_cast<float>(picture.rows));
    Vector last_sample = Sub(per_vector, one);
    for (int vector = 0, vectors = vectors_; vector < vectors; ++vector) {
      const Vector place = clamped(MulAdd(last_sample, step, row), highest, lowest), top = Floor(place);
      Window::store_offsets(as_int(top), picture.pitch, plan.first_offset[vector] + line,
                            plan.second_offset[vector] + line);
      Store(Sub(place, top), floats, plan.last_place[vector] + line);
      last_sample = Add(last_sample, per_vector);
    }
  }

  alignas(64) float sums_[Lines::kCount][kLinePitch];
  int per_vector_ = 1, vectors_ = 0;
};

}  // namespace conestream::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
