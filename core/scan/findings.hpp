#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace conestream {

enum class ScanStatus { complete, degraded, failed };

enum class Severity {
  correction,  ///< Something was put right, and the volume is right.
  warning,     ///< The volume is right, but the user should look at the scanner or its settings.
  degraded,    ///< The volume is usable, but worse than it should be.
  failed,      ///< There is no right volume.
};

std::string_view name_of(ScanStatus status);
std::string_view name_of(Severity severity);

/// One thing that whoever uses a volume should know about it.
struct Finding {
  Severity severity = Severity::warning;
  std::string code;  ///< A fixed word for programs, such as "missing_views".
  std::string text;  ///< For people. It names the cause, and the cure if there is one.

  /// Whether it names a limit of FDK that the refined volume does not have.
  bool is_cured_by_refinement() const;

  bool operator==(const Finding&) const = default;
};

/// All the findings about one volume. Its status follows from them, so the two can never disagree.
class Findings {
 public:
  void add(Severity severity, std::string code, std::string text);
  void add(const Findings& more);

  const std::vector<Finding>& all() const { return all_; }
  ScanStatus status() const;

  /// The first reason why the status is `failed`. Empty for any other status.
  std::string failure() const;

  /// The texts of the warnings, and of the reasons why the volume is degraded.
  std::vector<std::string> warnings() const;

  /// The error for a caller that wanted a volume, and whose scan has failed.
  std::string refusal() const { return "the frames cannot give a right volume: " + failure(); }

  /// Logs the corrections and the warnings, each after `prefix`. A failure is left to the caller.
  void log(std::string_view prefix = "") const;

 private:
  std::vector<Finding> all_;
};

}  // namespace conestream
