#include "calib/qa/analysis.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <functional>

#include "calib/qa/catphan.hpp"
#include "calib/qa/gauge.hpp"
#include "calib/qa/measurements.hpp"
#include "calib/qa/modules.hpp"
#include "calib/qa/profile.hpp"
#include "core/error.hpp"

namespace conestream::qa {
namespace {

constexpr double kModuleReachMm = 69;  ///< Beyond the inserts, and short of the joint with the housing.
constexpr double kPlainReach = 0.82;   ///< Of a water cylinder's radius. Its wall lies beyond.

/// The part of a phantom that a volume shows.
struct Sight {
  const Sampler& volume;
  Body body;
  Stretch solid;

  /// The layer of up to `half_mm` that lies nearest to a place, within `room_mm` of it, if enough of that is in sight.
  std::optional<Layer> layer_at(const std::optional<Place>& place, double room_mm, double half_mm) const {
    if (!place) return std::nullopt;
    const double z = body.place.to_local(place->origin).z;
    const Stretch room = Stretch::around(z, room_mm).within(solid);
    if (room.empty() || room.length() < std::min(room_mm / 4, solid.length() / 2)) return std::nullopt;
    const double half = std::min(half_mm, room.length() / 2);
    Place moved = *place;
    moved.origin = moved.origin + (std::min(std::max(z, room.from + half), room.to - half) - z) * body.place.z;
    return Layer{moved, half};
  }

  /// The same layer, turned as an axial picture is.
  Layer upright(const Layer& layer) const { return {Place::along(layer.place.origin, body.place.z), layer.half_mm}; }

  void show(const std::string& name, const Layer& layer, double level, double window, Analysis& analysis) const {
    const auto black = static_cast<float>(std::round(level - window / 2)), white = black + static_cast<float>(window);
    analysis.pictures.push_back({fmt::format("{}, from {:.0f} to {:.0f} HU", name, black, white),
                                 volume.picture(upright(layer), 1.06 * body.radius_mm), black, white});
  }

  double level_in(const Layer& layer) const { return mean_of(volume.values_in_disc(layer, 0.4 * body.radius_mm)); }
};

using Measurement = std::function<void(Analysis&)>;

/// Runs them side by side, and adds their results in order.
void measure_all(const std::vector<Measurement>& measurements, Analysis& analysis) {
  std::vector<Analysis> parts(measurements.size());
  tbb::parallel_for(std::size_t{0}, parts.size(), [&](std::size_t index) { measurements[index](parts[index]); });
  const auto append = [](auto& all, auto& more) { std::ranges::move(more, std::back_inserter(all)); };
  for (Analysis& part : parts) {
    analysis.measures.merge(part.measures);
    analysis.unmeasurable.merge(part.unmeasurable);
    append(analysis.omissions, part.omissions);
    append(analysis.graphs, part.graphs);
    append(analysis.pictures, part.pictures);
    append(analysis.warnings, part.warnings);
  }
}

/// The pins are measured first, since the inserts are then placed by them.
void plan_sensitometry(const Sight& sight, const Layer& whole, Analysis& analysis, std::vector<Measurement>& planned) {
  const Layer centered{measure_distances(sight.volume, whole, analysis), whole.half_mm};
  // The pins give the roll more exactly than the inserts did.
  const double finer = roll_deg_of(centered.place, sight.body) - roll_deg_of(whole.place, sight.body);
  analysis.roll_deg = std::remainder(analysis.roll_deg.value_or(0) + finer, 360.0);
  planned.emplace_back([&sight, centered](Analysis& part) {
    measure_inserts(sight.volume, centered, part);
    sight.show("CTP404", centered.at_most(0), 100, 800, part);
  });
  planned.emplace_back([&sight, whole](Analysis& part) { measure_slice_width(sight.volume, whole, part); });
  planned.emplace_back([&sight, whole](Analysis& part) {
    const Layer teflon = whole.at(polar(catphan::kInsertRingMm, catphan::kTeflon.angle_deg));
    measure_mtf(sight.volume, teflon, catphan::kInsertRadiusMm, 5, part);
  });
}

void measure_catphan(const Sight& sight, const Modules& modules, Analysis& analysis) {
  analysis.phantom = modules.model;
  analysis.center_mm = modules.phantom.origin;
  analysis.roll_deg = roll_deg_of(modules.phantom, sight.body);
  analysis.is_reversed = dot(modules.phantom.z, sight.body.place.z) < 0;
  if (modules.is_mirrored.has_value()) analysis.set("mirrored", *modules.is_mirrored ? 1 : 0);
  if (modules.is_mirrored.value_or(false)) {
    analysis.warnings.push_back(fmt::format(
        "the modules lie as in the mirror image of a {}. Unless the phantom is of another model, the volume is "
        "mirrored: check detector.flip_rows, detector.flip_columns and the direction of rotation",
        modules.model));
  }
  const auto has = [&](const char* name, const std::optional<Place>& place, const std::optional<Layer>& layer) {
    if (layer) {
      analysis.modules.emplace_back(name);
    } else {
      analysis.omissions.push_back({name, place ? "it lies outside the field" : "it was not found in the field"});
    }
    return layer.has_value();
  };

  std::vector<Measurement> planned;
  const double blurred_end_mm = std::min(sight.volume.slice_mm() / 2, 6.0);
  const auto sensitometry = sight.layer_at(modules.sensitometry, 10 - blurred_end_mm, 10);
  if (has("CTP404", modules.sensitometry, sensitometry))
    plan_sensitometry(sight, sensitometry.value(), analysis, planned);
  const auto gauge = sight.layer_at(modules.gauge, 0, 0);
  if (has("CTP528", modules.gauge, gauge)) {
    planned.emplace_back([&sight, layer = gauge.value()](Analysis& part) {
      measure_line_pairs(sight.volume, layer.place, part);
      sight.show("CTP528", layer, 900, 2000, part);
    });
  }
  const auto low_contrast = sight.layer_at(modules.low_contrast, 12, 8);
  if (has("CTP515", modules.low_contrast, low_contrast)) {
    const Layer& layer = low_contrast.value();
    planned.emplace_back([&sight, layer](Analysis& part) { measure_faint_rods(sight.volume, layer, part); });
    planned.emplace_back([&sight, layer](Analysis& part) {
      sight.show(fmt::format("CTP515, {:.0f} mm thick", 2 * layer.half_mm), layer, sight.level_in(layer), 60, part);
    });
  }
  const auto uniform = sight.layer_at(modules.uniformity, 10, 10);
  if (has("CTP486", modules.uniformity, uniform)) {
    const Layer layer = sight.upright(uniform.value());
    planned.emplace_back([&sight, layer](Analysis& part) {
      measure_uniformity(sight.volume, layer.at_most(3), 53, 10, part);
      sight.show("CTP486", layer.at_most(0), sight.level_in(layer.at_most(0)), 200, part);
    });
    planned.emplace_back([&sight, layer](Analysis& part) { measure_noise(sight.volume, layer, 65, part); });
  }
  measure_all(planned, analysis);
}

/// A volume that is masked to its field of view shows a wider object as a cylinder too. But that outline has no blur,
/// and no noise lies beyond it.
bool ends_at_mask(const Sight& sight, const Layer& layer) {
  const double radius = sight.body.radius_mm, reach = radius + 3 * sight.volume.pixel_mm();
  std::vector<float> inside, outside;
  sight.volume.for_each_in(layer.at_most(0), reach, reach, [&](const Voxel& voxel) {
    if (std::abs(std::hypot(voxel.at.x, voxel.at.y) - radius) > reach - radius) return;
    (voxel.value > kSolidHounsfield ? inside : outside).push_back(voxel.value);
  });
  const auto is_constant = [](const std::vector<float>& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  };
  return is_constant(outside) && !is_constant(inside);
}

void measure_water(const Sight& sight, Analysis& analysis) {
  constexpr double kLeastLikeWater = 300, kMostUneven = 40;
  const double radius = sight.body.radius_mm, half_mm = std::min(radius / 10, sight.solid.length() / 2);
  const double z = std::min(std::max(0.0, sight.solid.from + half_mm), sight.solid.to - half_mm);
  const Layer layer{sight.body.place.at({0, 0, z}), half_mm}, thin = layer.at_most(radius / 30);
  const double level = sight.solid.empty() ? NAN : sight.level_in(thin);
  if (!(std::abs(level) < kLeastLikeWater) || unevenness_in(sight.volume, thin, kPlainReach * radius) > kMostUneven) {
    throw InputError("the cylinder in it, {:.0f} mm wide, is neither a Catphan 504 or 600 nor plain water", 2 * radius);
  }
  analysis.phantom = "water cylinder";
  analysis.center_mm = layer.place.origin;
  analysis.set("hu_water", level);
  measure_uniformity(sight.volume, thin, 0.7 * radius, 0.1 * radius, analysis);
  measure_noise(sight.volume, layer, kPlainReach * radius, analysis);
  if (ends_at_mask(sight, layer)) {
    analysis.omissions.push_back({"MTF", "the cylinder is wider than the field of view"});
  } else {
    const double reach_mm = std::min(std::max(6 * sight.volume.pixel_mm(), 0.05 * radius), radius / 2);
    analysis.set("diameter_mm", 2 * measure_mtf(sight.volume, thin, radius, reach_mm, analysis).value_or(radius));
  }
  sight.show("Water", layer.at_most(0), level, 200, analysis);
}

/// A plot cannot show a value that is not finite, which a hole in the volume would give.
bool has_gap(const Graph& graph) {
  return std::ranges::any_of(graph.plot.curves, [](const Curve& curve) {
    return !std::ranges::all_of(curve.y, [](double value) { return std::isfinite(value); });
  });
}

}  // namespace

Analysis analyse_phantom(const Volume& volume) {
  const Sampler sampler(volume);
  const std::optional<Body> body = find_body(sampler);
  if (!body) {
    throw InputError(
        "it shows no round phantom along z with air around it, in Hounsfield units: scan a Catphan 504 or 600, or a "
        "water cylinder");
  }
  Analysis analysis{.tilt_deg = degrees(std::acos(std::min(body->place.z.z, 1.0))),
                    .pixel_mm = sampler.pixel_mm(),
                    .slice_mm = sampler.slice_mm()};
  const bool may_be_catphan = body->radius_mm > kModuleReachMm && body->radius_mm < 0.55 * catphan::kDiameterMm;
  const Stretch solid = may_be_catphan ? solid_stretch(sampler, *body, kModuleReachMm) : Stretch{};
  if (const auto modules = solid.empty() ? std::nullopt : find_modules(sampler, *body, solid)) {
    measure_catphan({sampler, *body, solid}, *modules, analysis);
  } else {
    measure_water({sampler, *body, solid_stretch(sampler, *body, kPlainReach * body->radius_mm)}, analysis);
  }
  if (analysis.measures.empty()) throw InputError("too little of the {} is in the field", analysis.phantom);
  std::erase_if(analysis.graphs, has_gap);
  return analysis;
}

}  // namespace conestream::qa
