#include "calib/qa/limits.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "config/setting.hpp"

namespace conestream::qa {
namespace {

constexpr MeasureKind hounsfield(std::string_view key, std::string_view title, double least, double most) {
  return {key, title, "HU", 1, {least, most, 10}};
}

/// An insert is read in one slice, so noise alone moves it by several HU from scan to scan.
constexpr MeasureKind insert(std::string_view key, std::string_view title, double least, double most) {
  return {key, title, "HU", 1, {least, most, 20}};
}

constexpr MeasureKind distance(std::string_view key, std::string_view title) {
  return {key, title, "mm", 2, {49.5, 50.5, 0.3}};
}

// An insert may be 40 HU from its nominal value, or anywhere in the range that its maker gives. What depends on the
// protocol, such as noise and sharpness, has no right value, and is held to the baseline alone.
constexpr MeasureKind kKinds[] = {
    insert("hu_air", "Air", -1046, -960),
    insert("hu_pmp", "PMP", -236, -156),
    insert("hu_ldpe", "LDPE", -144, -64),
    insert("hu_polystyrene", "Polystyrene", -87, -7),
    insert("hu_vial", "Vial of water", -40, 40),
    insert("hu_acrylic", "Acrylic", 75, 155),
    insert("hu_delrin", "Delrin", 325, 405),
    insert("hu_teflon", "Teflon", 941, 1060),
    hounsfield("hu_water", "Water", -20, 20),
    hounsfield("hu_center", "Uniform part, centre", -40, 40),
    hounsfield("hu_top", "Uniform part, top", -40, 40),
    hounsfield("hu_right", "Uniform part, right", -40, 40),
    hounsfield("hu_bottom", "Uniform part, bottom", -40, 40),
    hounsfield("hu_left", "Uniform part, left", -40, 40),
    {"uniformity_hu", "Uniformity", "HU", 1, {.most = 20, .change = 5}},
    {"noise_hu", "Noise", "HU", 2, {.change = 0.2, .change_percent = 10}},
    {"nps_mean_per_mm", "Noise, mean frequency", "/mm", 3, {.change_percent = 10}},
    {"nps_peak_per_mm", "Noise, peak frequency", "/mm", 3, {}},
    {"mtf50_per_mm", "MTF at 50%", "/mm", 3, {.change_percent = 10}},
    {"mtf10_per_mm", "MTF at 10%", "/mm", 3, {.change_percent = 15}},
    {"line_pairs50_per_mm", "Line pairs at 50%", "/mm", 3, {}},
    {"cnr_polystyrene_ldpe", "CNR, polystyrene to LDPE", "", 2, {.change_percent = 20}},
    {"low_contrast_hu", "Contrast, 1% rod of 15 mm", "HU", 1, {.change = 3}},
    {"cnr_low_contrast", "CNR, 1% rod of 15 mm", "", 2, {.change = 0.2, .change_percent = 25}},
    {"slice_width_mm", "Slice width", "mm", 2, {.change = 0.2, .change_percent = 10}},
    {"slice_width_in_three_mm", "Slice width, a third of three", "mm", 2, {}},
    distance("distance_top_mm", "Distance, top"),
    distance("distance_right_mm", "Distance, right"),
    distance("distance_bottom_mm", "Distance, bottom"),
    distance("distance_left_mm", "Distance, left"),
    {"diameter_mm", "Diameter", "mm", 2, {.change = 0.5}},
    {"mirrored", "Mirrored", "", 0, {.most = 0}},
};

Limit limit_in(const Setting& entry) {
  constexpr double kHuge = 1e6;
  entry.allow_keys({"least", "most", "change", "change_percent"});
  const auto number = [&](std::string_view key, double lowest) {
    return entry[key] ? std::optional(entry[key].number({lowest, kHuge})) : std::nullopt;
  };
  const Limit limit{number("least", -kHuge), number("most", -kHuge), number("change", 0), number("change_percent", 0)};
  if (limit.least && limit.most && *limit.least > *limit.most) entry.refuse("least is above most");
  return limit;
}

template <class Map>
std::optional<typename Map::mapped_type> entry_of(const Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

void compare_conditions(const Baseline& baseline, Analysis& analysis) {
  if (baseline.phantom.starts_with("Catphan") != analysis.phantom.starts_with("Catphan")) {
    throw InputError("the baseline is of a {}, but the volume shows a {}", baseline.phantom, analysis.phantom);
  }
  const auto differ = [](double one, double other) { return std::abs(one - other) > 0.01 * other; };
  if (differ(baseline.pixel_mm, analysis.pixel_mm) || differ(baseline.slice_mm, analysis.slice_mm)) {
    analysis.warnings.push_back(
        fmt::format("the baseline has pixels of {:.3g} mm and slices of {:.3g} mm, so its noise and sharpness differ",
                    baseline.pixel_mm, baseline.slice_mm));
  }
}

/// Whether a measure that the volume did not give is a failure. It is not if the module is merely out of the field,
/// and neither the user's limits nor the baseline ask for it.
bool is_required(const Check& check, bool is_stated, bool is_unmeasurable) {
  if (is_stated || check.baseline) return check.limit.has_range() || check.limit.has_change();
  return is_unmeasurable && check.limit.has_range();
}

void warn_of_uncompared(const std::vector<Check>& checks, Analysis& analysis) {
  std::vector<std::string_view> keys;
  for (const Check& check : checks) {
    if (check.value && !check.baseline && check.limit.has_change()) keys.push_back(check.kind->key);
  }
  if (keys.empty()) return;
  analysis.warnings.push_back(
      fmt::format("the baseline lacks these measures, so their change is not judged: {}", fmt::join(keys, ", ")));
}

}  // namespace

Limits read_limits(const std::filesystem::path& path) {
  const Setting root = Setting::root_of(path);
  std::vector<std::string_view> keys;
  for (const MeasureKind& kind : kKinds) keys.push_back(kind.key);
  root.allow_keys(keys);
  Limits limits;
  for (const std::string_view key : keys) {
    if (root[key]) limits.emplace(key, limit_in(root[key]));
  }
  return limits;
}

bool Check::is_within_limits() const {
  return value && *value >= limit.least.value_or(*value) && *value <= limit.most.value_or(*value);
}

bool Check::is_near_baseline() const {
  return !value || !baseline || !allowed_change || std::abs(*value - *baseline) <= *allowed_change;
}

std::vector<std::string_view> Assessment::failed_keys() const {
  std::vector<std::string_view> keys;
  for (const Check& check : checks) {
    if (!check.has_passed()) keys.push_back(check.kind->key);
  }
  return keys;
}

Assessment assess(Analysis analysis, const Limits& limits, std::optional<Baseline> baseline) {
  if (baseline) compare_conditions(*baseline, analysis);
  std::vector<Check> checks;
  for (const MeasureKind& kind : kKinds) {
    const std::optional<Limit> stated = entry_of(limits, kind.key);
    Check check{.kind = &kind, .value = entry_of(analysis.measures, kind.key), .limit = stated.value_or(kind.limit)};
    if (baseline) check.baseline = entry_of(baseline->measures, kind.key);
    if (!check.value && !is_required(check, stated.has_value(), analysis.unmeasurable.contains(kind.key))) continue;
    if (check.baseline && check.limit.has_change()) {
      const double share = check.limit.change_percent.value_or(0) / 100;
      check.allowed_change = std::max(check.limit.change.value_or(0), share * std::abs(*check.baseline));
    }
    checks.push_back(check);
  }
  if (baseline) warn_of_uncompared(checks, analysis);
  return {std::move(analysis), std::move(baseline), std::move(checks)};
}

}  // namespace conestream::qa
