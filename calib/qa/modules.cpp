#include "calib/qa/modules.hpp"

#include <tbb/parallel_invoke.h>

#include <algorithm>

#include "calib/qa/catphan.hpp"
#include "calib/qa/gauge.hpp"
#include "calib/qa/rod_patterns.hpp"

namespace conestream::qa {
namespace {

using catphan::Model, catphan::Seat;

/// A reading that scores more than this has two modules where it expects them.
constexpr double kOneModuleScore = 1;

struct SoughtModule {
  std::optional<Place> seen;
  Seat Model::* seat;
  double tolerance_mm;
  bool is_plain_to_see;
};

/// One way to explain the modules that were seen.
struct Reading {
  const Model* model;
  bool is_mirrored;
  Place phantom;
  double score = 0;
};

Place phantom_around(const Place& module, const Seat& seat, bool is_mirrored) {
  Place phantom = module.turned(0, seat.sense).turned(-seat.turn_deg);
  if (is_mirrored) phantom.z = -phantom.z;
  return phantom.at({0, 0, -seat.z_mm});
}

/// A point for each module that is seen where the reading puts it, and one off for each that is plainly not there.
double score_of(const Reading& reading, const std::array<SoughtModule, 3>& modules, const Body& body, Stretch solid) {
  double score = reading.is_mirrored ? -0.25 : 0;
  for (const auto& [seen, seat, tolerance_mm, is_plain_to_see] : modules) {
    const Vec3 expected = (reading.model->*seat).module_in(reading.phantom).origin;
    const double z = body.place.to_local(expected).z, weight = is_plain_to_see ? 1 : 0.5;
    if (seen) {
      score += norm(seen->origin - expected) < tolerance_mm ? weight : -weight;
    } else if (is_plain_to_see && solid.contains(z - tolerance_mm) && solid.contains(z + tolerance_mm)) {
      score -= weight;
    }
  }
  return score;
}

/// The place of a module, if all the readings agree on it.
std::optional<Place> agreed_place(const std::vector<Reading>& readings, Seat Model::* seat) {
  constexpr double kAgreeingMm = 20;
  const auto place_in = [&](const Reading& reading) { return (reading.model->*seat).module_in(reading.phantom); };
  Place agreed = place_in(readings.front());
  Vec3 sum;
  for (const Reading& reading : readings) {
    if (norm(place_in(reading).origin - agreed.origin) > kAgreeingMm) return std::nullopt;
    sum = sum + place_in(reading).origin;
  }
  agreed.origin = sum / static_cast<double>(readings.size());
  return agreed;
}

}  // namespace

double roll_deg_of(const Place& phantom, const Body& body) {
  return degrees(std::atan2(-dot(phantom.y, body.place.x), dot(phantom.y, body.place.y)));
}

std::optional<Modules> find_modules(const Sampler& volume, const Body& body, Stretch solid) {
  Modules found;
  tbb::parallel_invoke([&] { found.sensitometry = find_sensitometry(volume, body, solid); },
                       [&] { found.gauge = find_gauge(volume, body, solid); },
                       [&] { found.low_contrast = find_low_contrast(volume, body, solid); });
  const std::array<SoughtModule, 3> modules{{{found.sensitometry, &Model::sensitometry, 6, true},
                                             {found.gauge, &Model::gauge, 6, true},
                                             {found.low_contrast, &Model::low_contrast, 15, false}}};
  const auto* anchor = std::ranges::find_if(modules, [](const SoughtModule& each) { return each.seen.has_value(); });
  if (anchor == modules.end()) return std::nullopt;

  std::vector<Reading> readings;
  for (const Model* model : {&catphan::k504, &catphan::k600}) {
    for (const bool is_mirrored : {false, true}) {
      Reading reading{model, is_mirrored, phantom_around(anchor->seen.value(), model->*anchor->seat, is_mirrored)};
      reading.score = score_of(reading, modules, body, solid);
      // That a module is missing is no reason to think of a mirror. Only a second one that fits is.
      if (!is_mirrored || reading.score > kOneModuleScore) readings.push_back(reading);
    }
  }
  const double best = std::ranges::max(readings, {}, &Reading::score).score;
  std::erase_if(readings, [&](const Reading& reading) { return reading.score < best; });
  std::ranges::sort(readings, {}, [&](const Reading& each) { return std::abs(roll_deg_of(each.phantom, body)); });
  found.phantom = readings.front().phantom;
  if (best > kOneModuleScore) found.is_mirrored = readings.front().is_mirrored;
  if (best < (anchor->is_plain_to_see ? 1 : 0.5)) {
    found.model = "Catphan of another model";
    return found;
  }
  found.model = readings.size() == 1 ? readings.front().model->name : "Catphan 504 or 600";
  found.uniformity = agreed_place(readings, &Model::uniformity);
  // The faint rods give their own turn poorly, and the gauge does too.
  if (const auto expected = agreed_place(readings, &Model::low_contrast); expected && found.sensitometry) {
    found.low_contrast = expected;
  }
  return found;
}

}  // namespace conestream::qa
