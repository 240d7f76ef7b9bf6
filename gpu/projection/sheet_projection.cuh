#pragma once

#include "gpu/projection/projection_job.cuh"

/// Joseph's method for upright views whose rays share few voxels: scattered views, or pixels wider than voxels.
///
/// A Sheet cuts each plane between two columns of voxels, so a bilinear sample splits into two steps. A few lanes first
/// blend those columns into a line in shared memory, eight slices to a load. Then each row's ray samples the line.
///
/// A ray climbs only by a small b from plane to plane, so it passes G neighbouring planes between the same two slices.
/// With L(p) the line of the plane that lies p from their middle, and z the ray's height at that middle,
///
///     sum of L(p)(z + b p)  =  S(z) + b M'(z),   where  S = sum of L(p)  and  M = sum of p L(p).
///
/// Within a slice, b is as good as constant. So the right side is again one line, and the rows sample once for G
/// planes. That is exact but for a ray that changes slices among those planes. A sharp edge then adds at most b G^2 / 8
/// voxels to its path, and each warp takes the largest G for which that is within the job's tolerance.
namespace conestream::gpu {

struct SheetLanes {
  static constexpr int kCount = 4;  ///< They take turns at the runs of voxels, and at the rows.
  static constexpr int kWarps = 4, kThreads = 32 * kWarps, kPerWarp = 32 / kCount, kPerBlock = kThreads / kCount;
  static constexpr int kSlicesAPass = kCount * VoxelRun::kSlices;
  static constexpr int kLineSlack = kCount;  ///< Keeps the lines of a warp in different banks.
};

struct SheetLayout {
  int most_passes;
  float tolerance;  ///< In voxels.
  /// In half precision. As a constant, the compiler would spend an instruction on it at every use.
  unsigned one_and_four = 0x44003c00;

  __host__ __device__ int line_pitch() const { return most_passes * SheetLanes::kSlicesAPass + SheetLanes::kLineSlack; }
};

/// The part of a sheet that crosses one brick's planes.
struct SheetPart {
  int first_run, runs;
  int passes;  ///< The same for the whole warp.
};

/// A line's value from one slice to the next, as base + slope * (4 + fraction). That is the form in which a byte
/// shuffle gives the fraction. Cell n reaches from slice n - 1 to slice n.
using LineCell = half2;

/// One lane's share of a detector column's rows.
template <int kRows>
class SheetWalker {
 public:
  float sums[kRows] = {};

  __device__ SheetWalker(const ProjectionJob& job, const SheetLayout& layout, const ViewRays& view, int column,
                         int first_row, LineCell* line)
      : job_(job),
        layout_(layout),
        sheet_(view, column, first_row, Sheet::axis_of(view, column)),
        source_z_(view.point.first.z - view.direction.first.z),
        line_(line) {}

  __device__ void walk() {
    const float climb =
        fmaxf(fabsf(sheet_.top.up.step), fabsf(sheet_.top.up.step + kLastRow * sheet_.row_drop * sheet_.top.t.step));
    const auto allows = [&](int planes) {
      return __all_sync(kWholeWarp, climb * planes * planes <= 8 * layout_.tolerance);
    };
    if (allows(4)) return walk<4>();
    if (allows(2)) return walk<2>();
    walk<1>();
  }

 private:
  static constexpr int kBrick = PackedVolume::kBrick, kPairs = VoxelRun::kSlices / 2;
  static constexpr int kLastRow = kRows * SheetLanes::kCount - 1;

  template <int kPlanes>
  __device__ void walk() {
    const int bricks = max(job_.volume.bricks_x, job_.volume.bricks_y);
#pragma unroll 1
    for (int brick = 0; brick < bricks; ++brick) {
      const float near = brick * kBrick, far = near + kBrick - 1;
      const Span across = voxels_between(sheet_.top.across(near), sheet_.top.across(far));
      const Span slices = voxels_between(fminf(sheet_.height(near, kLastRow), sheet_.height(far, kLastRow)),
                                         fmaxf(sheet_.height(near, 0), sheet_.height(far, 0)));
      const bool meets = sheet_.depth(near) > 0 && job_.volume.has_any(sheet_.top.axis, brick, across, slices);
      if (!__any_sync(kWholeWarp, meets)) continue;

      SheetPart part{.first_run = slices.first >> 3};
      part.runs = meets ? (slices.last >> 3) - part.first_run + 1 : 0;
      part.passes = min(most_in_warp((part.runs + SheetLanes::kCount - 1) / SheetLanes::kCount), layout_.most_passes);
#pragma unroll 1
      for (int first = brick * kBrick; first < (brick + 1) * kBrick; first += job_.planes_a_sum) {
        add_planes<kPlanes>(part, first);
      }
    }
  }

  template <int kPlanes>
  __device__ void add_planes(const SheetPart& part, int first) {
    PartialSums<kRows> partial(first);
#pragma unroll 1
    for (int plane = first; plane < first + job_.planes_a_sum; plane += kPlanes) {
      __syncwarp();
      build_line<kPlanes>(part, plane, partial.gain);
      __syncwarp();
      sample_line(part, plane + (kPlanes - 1) / 2.0F, partial.values);
    }
    partial.add_to(sums);
  }

  /// The two columns of voxels that the sheet passes between in a plane.
  struct Blend {
    int first_run;  ///< Of the first column, counted from the volume's origin.
    half2 weights;
  };

  template <int kPlanes>
  __device__ void build_line(const SheetPart& part, int first_plane, float gain) const {
    const PackedVolume& shape = job_.volume;
    const auto [along_stride, across_stride, unused] = sheet_.top.in_order(int3{shape.x_stride, shape.y_stride, 0});
    const float width = sheet_.top.in_order(shape.size)[1];
    Blend blends[kPlanes];
#pragma unroll
    for (int n = 0; n < kPlanes; ++n) {
      const float across = fminf(fmaxf(sheet_.top.across(first_plane + n), -1), width), whole = floorf(across);
      const float right = (across - whole) * gain;
      blends[n] = {(first_plane + n) * along_stride + static_cast<int>(whole) * across_stride,
                   __floats2half2_rn(gain - right, right)};
    }
    const float middle_depth = sheet_.depth(first_plane + (kPlanes - 1) / 2.0F);
    const float climb_a_slice = part.runs > 0 ? __fdividef(sheet_.top.t.step, middle_depth) : 0;

    half2 carried{};
#pragma unroll 1
    for (int pass = 0; pass < part.passes; ++pass) {
      const int place = pass * SheetLanes::kCount + lane_, run = part.first_run + place;
      VoxelRun sum{}, moment{};
      if (place < part.runs && run >= 0 && run < shape.runs)
        blend(shape.origin, run, across_stride, blends, sum, moment);
      const float climb = (run * VoxelRun::kSlices - source_z_) * climb_a_slice;
      store_cells<kPlanes>(sum, moment, climb, climb_a_slice, carried, line_ + place * VoxelRun::kSlices);
    }
  }

  template <int kPlanes>
  __device__ static void blend(const VoxelRun* origin, int run, int across_stride, const Blend (&blends)[kPlanes],
                               VoxelRun& sum, VoxelRun& moment) {
    VoxelRun left[kPlanes], right[kPlanes];
#pragma unroll
    for (int n = 0; n < kPlanes; ++n) {
      left[n] = origin[blends[n].first_run + run].load();
      right[n] = origin[blends[n].first_run + run + across_stride].load();
    }
#pragma unroll
    for (int pair = 0; pair < kPairs; ++pair) {
      // M is the last plane's p times S, less all the running sums before S.
      half2 running{}, earlier{};
#pragma unroll
      for (int n = 0; n < kPlanes; ++n) {
        earlier = n <= 1 ? running : earlier + running;
        running = __hfma2(left[n].pairs[pair], __low2half2(blends[n].weights), running);
        running = __hfma2(right[n].pairs[pair], __high2half2(blends[n].weights), running);
      }
      sum.pairs[pair] = running;
      moment.pairs[pair] = __hfma2(running, __float2half2_rn((kPlanes - 1) / 2.0F), -earlier);
    }
  }

  /// `carried` takes S and M of the last lane's top slice to the first lane's next pass.
  template <int kPlanes>
  __device__ void store_cells(const VoxelRun& sum, const VoxelRun& moment, float climb, float climb_a_slice,
                              half2& carried, LineCell* cells) const {
    const half2 top = __highs2half2(sum.pairs[kPairs - 1], moment.pairs[kPairs - 1]);
    const half2 below =
        __shfl_sync(kWholeWarp, lane_ == SheetLanes::kCount - 1 ? carried : top, lane_ - 1, SheetLanes::kCount);
    carried = top;
    const half2 first_climbs = __floats2half2_rn(climb - climb_a_slice / 2, climb + climb_a_slice / 2);
    const half2 climb_step = __float2half2_rn(climb_a_slice);
    alignas(16) LineCell result[VoxelRun::kSlices];
#pragma unroll
    for (int pair = 0; pair < kPairs; ++pair) {
      const auto one_lower = [&](const VoxelRun& values, half under_run) {
        return half2(pair == 0 ? under_run : __high2half(values.pairs[pair - 1]), __low2half(values.pairs[pair]));
      };
      const half2 lower = one_lower(sum, __low2half(below)), slopes = sum.pairs[pair] - lower;
      half2 bases = __hfma2(slopes, __float2half2_rn(-4), lower);
      if constexpr (kPlanes > 1) {
        const half2 climbs = __hfma2(climb_step, __float2half2_rn(2 * pair), first_climbs);
        bases = __hfma2(moment.pairs[pair] - one_lower(moment, __high2half(below)), climbs, bases);
      }
      result[2 * pair] = __lows2half2(bases, slopes);
      result[2 * pair + 1] = __highs2half2(bases, slopes);
    }
    for (int n = 0; n < 2; ++n) reinterpret_cast<uint4*>(cells)[n] = reinterpret_cast<const uint4*>(result)[n];
  }

  /// Places have 16 bits for the cell and 16 for the fraction. So one dot product makes an address of a place, and one
  /// byte shuffle makes the two half-precision numbers 0x3c00 and 0x44NN, which are 1 and 4 + fraction.
  __device__ void sample_line(const SheetPart& part, float plane, half2 (&partial)[kRows]) const {
    constexpr float kOne = 1 << 16, kRounding = 1.0F / 512;
    constexpr unsigned kCellBytes = sizeof(LineCell) << 8;
    const float first = sheet_.height(plane, lane_) - (part.first_run * VoxelRun::kSlices - 1 - kRounding);
    // A sheet that meets nothing keeps to its first cell, which is zero.
    unsigned place = part.runs > 0 ? __float2int_rn(first * kOne) : 0;
    const int step = part.runs > 0 ? __float2int_rn(sheet_.row_step(plane) * (SheetLanes::kCount * kOne)) : 0;
    const auto start = static_cast<unsigned>(__cvta_generic_to_shared(line_));
#pragma unroll
    for (int n = 0; n < kRows; ++n, place += step) {
      const unsigned weights = __byte_perm(place, layout_.one_and_four, 0x7154);
      const auto* cell = static_cast<const LineCell*>(__cvta_shared_to_generic(__dp2a_lo(place, kCellBytes, start)));
      partial[n] = __hfma2(*cell, reinterpret_cast<const half2&>(weights), partial[n]);
    }
  }

  const ProjectionJob& job_;
  const SheetLayout& layout_;
  Sheet sheet_;
  float source_z_;
  LineCell* line_;
  int lane_ = threadIdx.x % SheetLanes::kCount;
};

/// Each warp takes the same few columns of another view, and each lane `kRows` rows. Views that are close together
/// then find each other's voxels in the cache.
template <int kRows>
__global__ void __launch_bounds__(SheetLanes::kThreads, 5)
    sheet_projection(const __grid_constant__ ProjectionJob job, const __grid_constant__ SheetLayout layout) {
  extern __shared__ __align__(16) LineCell lines[];
  const int sheet = threadIdx.x / SheetLanes::kCount, view_index = blockIdx.y * SheetLanes::kWarps + threadIdx.x / 32;
  if (view_index >= job.view_count) return;
  const int column = blockIdx.x * SheetLanes::kPerWarp + sheet % SheetLanes::kPerWarp;
  const int first_row = job.seen_rows.first + blockIdx.z * kRows * SheetLanes::kCount;
  SheetWalker<kRows> walker(job, layout, job.views[view_index], min(column, job.columns - 1), first_row,
                            lines + sheet * layout.line_pitch());
  walker.walk();
  job.store(view_index, column, first_row + threadIdx.x % SheetLanes::kCount, SheetLanes::kCount, walker.sums);
}

}  // namespace conestream::gpu
