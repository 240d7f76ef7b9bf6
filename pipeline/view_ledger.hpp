#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/scan_status.hpp"
#include "stages/scan_plan.hpp"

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
    /// The views held back, and the differences that losses made to the shares of the others.
    std::vector<Contribution> corrections;
    /// Set if the holes in the turn are not those planned. Every view must then be redone with this confidence.
    std::optional<Coverage> new_coverage;
    std::vector<Contribution> all;
    std::vector<int> missing_views;
    ScanStatus status = ScanStatus::complete;
    std::string failure;
  };

  explicit ViewLedger(const ScanPlan& plan) : plan_(plan) { clear(); }

  void clear();
  bool has(int view) const { return entries_[view].has_arrived; }

  /// Calls `release` for each view that can go in now. One with a measured angle waits for its neighbours' angles.
  void record(int view, std::optional<double> measured_deg, const std::function<void(const Contribution&)>& release);

  /// Needs at least one view.
  Settlement settle() const;

 private:
  struct Entry {
    bool has_arrived = false, is_measured = false;
    std::optional<double> released_share;
  };

  void judge(const Coverage& actual, Settlement& settlement) const;

  const ScanPlan& plan_;
  std::vector<Entry> entries_;
  std::vector<double> angles_;  ///< Planned, until a view brings its own.
};

}  // namespace conestream
