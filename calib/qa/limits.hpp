#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calib/qa/analysis.hpp"

namespace conestream::qa {

struct Limit {
  std::optional<double> least, most;
  std::optional<double> change, change_percent;  ///< From the baseline. With both, the wider one holds.

  bool has_range() const { return least || most; }
  bool has_change() const { return change || change_percent; }
};

struct MeasureKind {
  std::string_view key, title, unit;
  int decimals = 0;
  Limit limit;  ///< The default.
};

/// By a measure's key. Each replaces the default, and says that the measure must be there.
using Limits = std::map<std::string, Limit, std::less<>>;

/// Throws an InputError that names the line.
Limits read_limits(const std::filesystem::path& path);

/// What an earlier analysis found.
struct Baseline {
  std::string phantom;
  double pixel_mm = 0, slice_mm = 0;
  std::map<std::string, double, std::less<>> measures;
  std::map<std::string, Plot, std::less<>> plots;
};

/// One measure against its limits and the baseline. One without a value could not be made, and so fails.
struct Check {
  const MeasureKind* kind = nullptr;
  std::optional<double> value, baseline;
  Limit limit;
  std::optional<double> allowed_change;  ///< In the measure's unit, if there is a baseline.

  bool is_judged() const { return limit.has_range() || allowed_change || !value; }
  bool is_within_limits() const;
  bool is_near_baseline() const;
  bool has_passed() const { return is_within_limits() && is_near_baseline(); }
};

struct Assessment {
  Analysis analysis;
  std::optional<Baseline> baseline;
  std::vector<Check> checks;  ///< In the order of the report.

  std::vector<std::string_view> failed_keys() const;
};

/// Throws an InputError if the baseline is of another kind of phantom.
Assessment assess(Analysis analysis, const Limits& limits, std::optional<Baseline> baseline);

}  // namespace conestream::qa
