#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "core/scan/findings.hpp"
#include "core/setup/fwd.hpp"
#include "stages/review/stray_views.hpp"

namespace conestream {

/// Keeps what each frame of a scan says about itself, and decides at the end what they say together.
///
/// A view goes into the volume at once, with the corrections that its own frame gives. Nearly always those stand. Where
/// the whole scan shows otherwise, the volume is made again, so it never depends on which frames came first.
class ScanReview {
 public:
  struct Verdict {
    ViewFaults faults;
    bool needs_redoing = false;  ///< Some view went in that must not, or with another dose or open field.
    Findings findings;
  };

  /// All three must outlive this.
  ScanReview(const Setup& setup, const ScanPlan& plan, const PixelTables& tables);

  /// Looks at a view's frame, unless that has been done. Any thread may call this, until settle().
  const FrameSurvey& survey(int view, double angle_deg, const Frame& frame, std::optional<double> dose);

  /// For a view that has been surveyed.
  FrameCorrection correction(int view) const;

  /// One for each planned view. Those of views without a usable frame change nothing.
  std::vector<FrameCorrection> corrections() const;

  /// Once every frame has been surveyed. `frame_of` is rarely called.
  Verdict settle(const std::function<Frame(int view)>& frame_of);

  /// After settle() has kept a view: whether the views are fit for a volume. It changes nothing, so any thread may ask.
  Findings judge() const;

  /// After settle(): whether most views have blades.
  bool has_collimator() const { return has_collimator_; }

  /// After settle(): what the collimator leaves of the scan's field, which is the planned one unless it has `changed`.
  /// None if there is no collimator, or no mask.
  std::optional<MeasuredField> collimated_field(const std::optional<MeasuredField>& changed, Findings& findings) const;

 private:
  struct Entry {
    std::mutex mutex;
    ReviewedView reviewed;
    FrameSurvey survey;
  };

  void prepare_mask();
  bool remove_passing_shades();
  bool add_hidden_blades();

  const Setup& setup_;
  const ScanPlan& plan_;
  const PixelTables& tables_;
  std::vector<Entry> entries_;
  std::vector<ReviewedView> used_;
  bool has_collimator_ = false;
  std::atomic<int> awaited_for_mask_ = 0;
  /// The mask is made before the last frames come. It stands if the scan ends with all those views, as they were.
  std::optional<std::size_t> views_in_early_mask_;
  std::optional<MeasuredField> early_mask_;
};

void report_pixels(const PixelCounts& counts, Findings& findings);

}  // namespace conestream
