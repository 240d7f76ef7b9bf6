#include "simulator/tracer.hpp"

#include <bit>

namespace conestream::simulation {
namespace {

/// A factor in place of a choice. Written as a choice, it would become a branch, and the loop would not be vectorised.
float one_if(bool condition) { return std::bit_cast<float>(-static_cast<int>(condition) & std::bit_cast<int>(1.0F)); }

}  // namespace

Tracer::Tracer(std::span<const Shape> parts, std::span<const Shape> added, const Pose& pose, int columns, int rows)
    : pose_(pose), columns_(columns), rows_(rows) {
  const auto take = [&](const Shape& shape, bool is_added) {
    solids_.push_back({Shadow(shape, pose, columns, rows), Amounts::of(shape.substance, shape.per_mm), is_added});
  };
  for (const Shape& part : parts) take(part, false);
  std::ranges::reverse(solids_);
  for (const Shape& shape : added) take(shape, true);
}

const std::vector<PixelRun>& Tracer::trace(int row, std::span<Amounts> integrals) {
  in_row_.clear();
  for (Solid& solid : solids_) {
    solid.reach = solid.shadow.reach(row);
    if (!solid.reach.empty()) in_row_.push_back(&solid);
  }
  runs_.clear();
  if (in_row_.empty()) return runs_;
  lengths_mm_.assign(columns_, 1);
  multiply_by_ray_lengths(pose_, row, columns_, rows_, lengths_mm_.data());
  for (int first = 0; first < columns_; first += kBundle) {
    const PixelRun bundle{first, std::min(first + kBundle, columns_)};
    if (trace_bundle(row, bundle, integrals)) runs_.push_back(bundle);
  }
  return runs_;
}

bool Tracer::trace_bundle(int row, PixelRun bundle, std::span<Amounts> integrals) {
  const auto hit_by = [bundle](const Solid* solid) {
    return PixelRun{std::max(bundle.first, solid->reach.first), std::min(bundle.end, solid->reach.end)};
  };
  if (std::ranges::all_of(in_row_, &PixelRun::empty, hit_by)) return false;
  Bundle tissue{}, bony{};
  std::array<Bundle, kMetals.size()> metals{};
  taken_.clear();
  for (const Solid* solid : in_row_) {
    const PixelRun hit = hit_by(solid);
    if (hit.empty()) continue;
    Stretches inside{};
    solid->shadow.cross_with(row, hit, &inside.from[hit.first - bundle.first], &inside.to[hit.first - bundle.first]);
    Bundle shares;
    for (int ray = 0; ray < kBundle; ++ray) {
      const float crosses = one_if(inside.to[ray] > inside.from[ray]);
      inside.from[ray] *= crosses;
      inside.to[ray] *= crosses;
      shares[ray] = inside.to[ray] - inside.from[ray];
    }
    if (!solid->is_added) shares = claim(inside);
    const auto add = [&shares](Bundle& sums, float per_mm) {
      if (per_mm == 0) return;
      for (int ray = 0; ray < kBundle; ++ray) sums[ray] += per_mm * shares[ray];
    };
    add(tissue, solid->per_mm.tissue);
    add(bony, solid->per_mm.bony);
    for (std::size_t metal = 0; metal < metals.size(); ++metal) add(metals[metal], solid->per_mm.metals[metal]);
  }
  for (int column = bundle.first, ray = 0; column < bundle.end; ++column, ++ray) {
    const float mm = lengths_mm_[column];
    integrals[column] = {
        mm * tissue[ray], mm * bony[ray], {mm * metals[0][ray], mm * metals[1][ray], mm * metals[2][ray]}};
  }
  return true;
}

// The new stretch swallows each taken one that it touches. It grows by just the length that was left for it.
Tracer::Bundle Tracer::claim(Stretches joined) {
  Bundle lengths{};
  for (std::size_t index = taken_.size(); index-- > 0;) {
    Stretches& taken = taken_[index];
    int rays_left = 0;
    for (int ray = 0; ray < kBundle; ++ray) {
      const float from = taken.from[ray], to = taken.to[ray], first = joined.from[ray], last = joined.to[ray];
      const float apart = one_if(std::max(from, first) > std::min(to, last)), touches = 1 - apart;
      lengths[ray] -= touches * (to - from);
      joined.from[ray] = std::min(first, touches * from + apart * first);
      joined.to[ray] = std::max(last, touches * to);
      taken.from[ray] = apart * from;
      taken.to[ray] = apart * to;
      rays_left += apart * to > 0 ? 1 : 0;
    }
    if (rays_left > 0) continue;
    taken = taken_.back();
    taken_.pop_back();
  }
  for (int ray = 0; ray < kBundle; ++ray) lengths[ray] += joined.to[ray] - joined.from[ray];
  taken_.push_back(joined);
  return lengths;
}

}  // namespace conestream::simulation
