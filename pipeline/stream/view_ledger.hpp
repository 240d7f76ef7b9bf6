#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/scan/findings.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream {

/// A view to be added to the volume with some weight.
struct Contribution {
  int view = 0;
  double angle_deg = 0;  ///< The source's.
  double share_deg = 0;
  bool is_first_visit = true;
};

/// Keeps the volume a function of which views arrived, whatever their order. Views go in with the weights known so far,
/// and at the end the ledger says what must be made up.
class ViewLedger {
 public:
  struct Settlement {
    /// The differences that losses and measured angles made to the shares that views went in with.
    std::vector<Contribution> corrections;
    /// Set if the holes in the turn are not those planned. Every view must then be redone with this confidence.
    std::optional<Coverage> new_coverage;
    /// Set with it, unless too little was measured for any field.
    std::optional<MeasuredField> new_field;
    std::vector<Contribution> all;
    std::vector<int> missing_views;
    Findings findings;
  };

  explicit ViewLedger(const ScanPlan& plan) : plan_(plan) { clear(); }

  void clear();
  bool empty() const { return std::ranges::none_of(entries_, &Entry::has_arrived); }
  bool has(int view) const { return entries_[view].has_arrived; }

  using Release = std::function<void(const Contribution&)>;

  /// Calls `release` for each view that can go in now. One with a measured angle waits for its neighbours' angles.
  void record(int view, std::optional<double> measured_deg, const Release& release);
  void release_waiting(const Release& release);

  /// Forgets a view that added nothing after all.
  void withdraw(int view) { entries_[view] = {}; }

  /// Needs at least one view, and none waiting.
  Settlement settle() const;

 private:
  struct Entry {
    bool has_arrived = false, is_measured = false;
    std::optional<double> released_share;
  };

  void let_go(int view, const Release& release);
  void judge(const Coverage& actual, Settlement& settlement) const;

  const ScanPlan& plan_;
  std::vector<Entry> entries_;
  std::vector<double> angles_;  ///< Planned, until a view brings its own.
};

}  // namespace conestream
