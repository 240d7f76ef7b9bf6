#include "stages/implants/diameter.hpp"

#include <algorithm>
#include <numeric>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

/// At 70 keV.
constexpr double kTitaniumHu = 11'500, kSteelHu = 32'000;

/// The value by distance from the axis. It is a median, so neighbours and streaks do not count.
class RadialProfile {
 public:
  RadialProfile(const HounsfieldField& field, Sections sections) {
    constexpr int kRings = 40, kMostCuts = 12;
    const double radius = quantile_of(sections, &CrossSection::radius, 0.5);
    step_ = (2 * radius + 2 * field.smallest_voxel()) / kRings;
    std::vector<std::size_t> cuts(sections.size());
    std::iota(cuts.begin(), cuts.end(), 0);
    std::vector<std::vector<float>> rings(kRings);
    for (std::vector<float>& ring : rings) ring.reserve(kMostCuts * kSpokes);
    for (const std::size_t cut : thinned(cuts, kMostCuts)) {
      const Vec3 before = sections[cut - std::min<std::size_t>(cut, 4)].centre;
      const Vec3 axis = normalized(sections[std::min(cut + 4, sections.size() - 1)].centre - before);
      const std::array spokes = spokes_round(axis);
      const FourPlaces centre = field.place_of(sections[cut].centre);
      for (int first = 0; first < kSpokes; first += 4) {
        const FourPlaces outward = field.steps_of(four_from(spokes, first));
        for (int ring = 0; ring < kRings; ++ring) {
          const Float4 values = field.at(centre.moved(four_times(ring * step_), outward));
          for (int n = 0; n < 4; ++n) rings[ring].push_back(values[n]);
        }
      }
    }
    for (std::vector<float>& ring : rings) values_.push_back(median(std::move(ring)));
  }

  double peak() const { return std::ranges::max(values_); }

  bool is_hollow() const { return values_.front() < 0.9 * peak(); }

  /// How much brighter the metal is than what surrounds it.
  double height() const { return peak() - values_.back(); }

  /// Where the profile has fallen to this share of its height. A hollow screw's peak is in its wall.
  double radius_at(double share) const {
    const double level = values_.back() + share * height();
    const auto below =
        std::find_if(std::ranges::max_element(values_), values_.end(), [&](double value) { return value < level; });
    if (below == values_.end()) return 0;
    return step_ * (static_cast<double>(below - values_.begin()) - (level - below[0]) / (below[-1] - below[0]));
  }

 private:
  double step_ = 0;
  std::vector<double> values_;
};

/// A disc under a Gaussian blur. Its softness is the distance in which it falls from three quarters of its height to
/// one quarter. That and its radius are in units of the radius at half height.
struct BlurredDisc {
  double softness, radius;
};

/// For discs of infinitely many, 6, 4, 3, 2.5, 2 and 1.75 deviations. Smaller ones all look alike.
constexpr BlurredDisc kDiscs[] = {{0, 1},         {0.230, 1.014}, {0.354, 1.033}, {0.485, 1.057},
                                  {0.577, 1.067}, {0.670, 1.052}, {0.707, 1.020}};

/// A wire that is thinner than the blur shows only its mass. The result lies between steel's radius and titanium's.
double radius_from_mass(double half_radius, double height) {
  const auto radius_of = [&](double metal_hu) { return half_radius * std::sqrt(height / metal_hu / std::log(2.0)); };
  return std::sqrt(std::min(radius_of(kSteelHu), half_radius) * std::min(radius_of(kTitaniumHu), half_radius));
}

}  // namespace

double true_diameter(const HounsfieldField& field, Sections sections, bool clipped) {
  constexpr double kWidestWireRadiusMm = 1.6;
  const RadialProfile profile(field, sections);
  // The true surface is then somewhere within the plateau, whose rim is the closest that can be seen.
  if (clipped && profile.peak() > kLeastCeilingHu) return 2 * profile.radius_at(0.9);
  const double half_radius = profile.radius_at(0.5);
  // Blur draws a disc's half height inward. It also lowers a wall's peak, which makes up for that.
  if (profile.is_hollow()) return 2 * half_radius;
  const double softness = (profile.radius_at(0.25) - profile.radius_at(0.75)) / half_radius;
  const BlurredDisc disc =
      std::ranges::min(kDiscs, {}, [&](BlurredDisc each) { return std::abs(each.softness - softness); });
  const bool is_unresolved = softness > std::end(kDiscs)[-1].softness && half_radius < kWidestWireRadiusMm;
  return 2 * (is_unresolved ? radius_from_mass(half_radius, profile.height()) : disc.radius * half_radius);
}

}  // namespace conestream
