#include "calib/qa/catphan.hpp"
#include "calib/qa/measurements.hpp"
#include "calib/qa/profile.hpp"

namespace conestream::qa {
namespace {

/// The centre of a thin rod near a layer's axis, which may be darker or brighter than what is around it.
std::optional<Vec3> pin_center(const Sampler& volume, const Layer& layer) {
  constexpr int kRounds = 30;
  constexpr double kLeastContrast = 40, kFarthestMm = 4;
  const double window_mm = std::max(catphan::kPinRadiusMm, volume.pixel_mm()), reach = kFarthestMm + 3 * window_mm;
  std::vector<Voxel> voxels;
  std::vector<float> values;
  volume.for_each_in(layer, reach, reach, [&](const Voxel& voxel) {
    voxels.push_back(voxel);
    values.push_back(voxel.value);
  });
  const double around = smooth_median(std::move(values));
  // The centroid within a soft window. The window follows it, and so ends up centred on the pin.
  Vec3 center;
  double contrast = 0;
  for (int round = 0; round < kRounds; ++round) {
    Vec3 moment;
    double mass = 0, weights = 0;
    for (const Voxel& voxel : voxels) {
      const Vec3 offset{voxel.at.x - center.x, voxel.at.y - center.y, 0};
      const double weight = std::exp(-dot(offset, offset) / (2 * window_mm * window_mm));
      moment = moment + weight * (voxel.value - around) * offset;
      mass += weight * (voxel.value - around);
      weights += weight;
    }
    contrast = std::abs(mass / weights);
    center = center + moment / mass;
    if (!(norm(center) < kFarthestMm)) return std::nullopt;
    if (norm(moment / mass) < 1e-4) break;
  }
  return contrast > kLeastContrast ? std::optional(center) : std::nullopt;
}

}  // namespace

void measure_inserts(const Sampler& volume, const Layer& sensitometry, Analysis& analysis) {
  // The usual disc is 10 mm wide. In coarse voxels that would reach far into the insert's blurred rim.
  const double disc_mm = std::clamp(7 - 2 * volume.pixel_mm(), 2.5, 5.0), core_mm = disc_mm - 1;
  // All are read in the module's middle slice, so that a disc drawn on that slice in any viewer gives the same value.
  const Place& module = sensitometry.place;
  const Vec3 in_slice = volume.in_nearest_slice(module.origin);
  const auto hounsfield_at = [&](double angle_deg, double radius_mm) {
    const Vec3 on_axis = module.to_world(polar(catphan::kInsertRingMm, angle_deg));
    const Vec3 center = on_axis + dot(in_slice - on_axis, volume.normal()) / dot(module.z, volume.normal()) * module.z;
    return smooth_median(volume.values_in_disc({Place::along(center, volume.normal())}, radius_mm));
  };
  Plot errors{"nominal HU", "measured less nominal HU", {}, {{}}};
  for (const auto& [measure, angle_deg, nominal] : catphan::kInserts) {
    const double hounsfield = hounsfield_at(angle_deg, disc_mm);
    analysis.set(measure, hounsfield);
    errors.x.push_back(nominal);
    errors.curves[0].y.push_back(hounsfield - nominal);
  }
  analysis.graphs.push_back({"hu_errors", "The inserts' errors", errors});
  if (const double vial = hounsfield_at(catphan::kVialDeg, core_mm); vial > kSolidHounsfield) {
    analysis.set("hu_vial", vial);
  }
  const auto core_of = [&](const catphan::Insert& insert) {
    return volume.values_in_disc(sensitometry.at(polar(catphan::kInsertRingMm, insert.angle_deg)), core_mm);
  };
  const std::vector<float> denser = core_of(catphan::kPolystyrene), lighter = core_of(catphan::kLdpe);
  const double noise = (deviation_of(denser) + deviation_of(lighter)) / 2;
  analysis.set("cnr_polystyrene_ldpe", (mean_of(denser) - mean_of(lighter)) / noise);
}

Place measure_distances(const Sampler& volume, const Layer& sensitometry, Analysis& analysis) {
  constexpr int kPins = 4;
  constexpr std::array kSides{"distance_right_mm", "distance_bottom_mm", "distance_left_mm", "distance_top_mm"};
  std::array<Vec3, kPins> pins;
  Vec3 middle;
  double turn = 0;
  for (int pin = 0; pin < kPins; ++pin) {
    const Vec3 nominal = polar(catphan::kPinSpacingMm / std::numbers::sqrt2, 45 + 90 * pin);
    const std::optional<Vec3> offset = pin_center(volume, sensitometry.at(nominal));
    if (!offset) {
      analysis.omissions.push_back({"distances", "one of the four pins is not within 4 mm of its place"});
      analysis.unmeasurable.insert(kSides.begin(), kSides.end());
      return sensitometry.place;
    }
    pins[pin] = nominal + *offset;
    middle = middle + *offset / kPins;
    turn += cross(nominal, *offset).z / dot(nominal, nominal) / kPins;
  }
  // The sides are named as the picture shows them, so that a phantom that is hung another way compares with the last.
  const Place upright = Place::along(sensitometry.place.origin, volume.normal());
  const Vec3 first = upright.to_local(sensitometry.place.to_world(pins[0] + pins[1]));
  const int first_side = static_cast<int>(std::lround(degrees(std::atan2(first.y, first.x)) / 90));
  const int direction = dot(cross(sensitometry.place.x, sensitometry.place.y), upright.z) > 0 ? 1 : -1;
  for (int pin = 0; pin < kPins; ++pin) {
    analysis.set(kSides[(first_side + direction * pin + 2 * kPins) % kPins], norm(pins[(pin + 1) % kPins] - pins[pin]));
  }
  return sensitometry.place.at(middle).turned(degrees(turn));
}

void measure_faint_rods(const Sampler& volume, const Layer& low_contrast, Analysis& analysis) {
  constexpr double kBackgroundMm = 4, kAsideMm = 12.5;
  Plot plot{"diameter, mm", "HU above the background", {}, {{}}};
  for (const auto& [diameter_mm, angle_deg] : catphan::kFaintRods) {
    const auto values_at = [&, angle = angle_deg](double aside_mm, double radius_mm) {
      return volume.values_in_disc(low_contrast.at(polar(catphan::kFaintRingMm + aside_mm, angle)), radius_mm);
    };
    // A background on either side cancels any cupping.
    const std::vector<float> inner = values_at(-kAsideMm, kBackgroundMm), outer = values_at(kAsideMm, kBackgroundMm);
    const double contrast = mean_of(values_at(0, diameter_mm / 2 - 1)) - (mean_of(inner) + mean_of(outer)) / 2;
    if (plot.x.empty()) {
      analysis.set("low_contrast_hu", contrast);
      analysis.set("cnr_low_contrast", contrast / ((deviation_of(inner) + deviation_of(outer)) / 2));
    }
    plot.x.push_back(diameter_mm);
    plot.curves[0].y.push_back(contrast);
  }
  analysis.graphs.push_back({"low_contrast", "Contrast of the 1% rods", plot});
}

}  // namespace conestream::qa
