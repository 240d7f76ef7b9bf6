#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/frame.hpp"
#include "core/scan/findings.hpp"
#include "core/scan/technique.hpp"
#include "core/setup.hpp"
#include "core/volume.hpp"
#include "pipeline/backend_factory.hpp"
#include "pipeline/stream/batch_times.hpp"
#include "stages/frames/frame_correction.hpp"

namespace conestream {

struct FrameMessage;
struct MeasuredScan;

struct Projection {
  int view = 0;
  /// Runs on a worker thread when a buffer is free, and again if the view must be redone.
  std::function<Frame()> load;
  std::optional<double> angle_deg;  ///< Measured.
  std::optional<double> dose;       ///< In the unit of FlatField::dose.
  std::optional<double> kv;
  std::optional<Pose> pose;  ///< See FrameMessage. It overrules the measured angle.
};

/// It shares the message's pixels.
Projection projection_of(const FrameMessage& message);

/// A view whose frame came, but was left out.
struct Discarded {
  int view = 0;
  std::string reason;
};

struct Reconstruction {
  Volume volume;    ///< In host memory.
  Volume resident;  ///< Where the back end made it. The same voxels on the CPU, or if it was made in slabs.
  Findings findings;
  int views_used = 0;
  std::vector<int> missing_views;  ///< The discarded ones too.
  std::vector<Discarded> discarded;
  std::uint64_t clamped_pixels = 0;    ///< Those too dark, or not finite, to take the logarithm of.
  std::uint64_t saturated_pixels = 0;  ///< Those that were filled in from the body's outline.
  double resident_ms = 0;              ///< From the call of finish() until `resident` was complete.
  double host_ms = 0;                  ///< The same for `volume`.
  std::vector<BatchTimes> batches;
  std::shared_ptr<const MeasuredScan> to_refine;  ///< Set if the scan is to be refined. It keeps the frames alive.
  Technique technique;

  ScanStatus status() const { return findings.status(); }
};

/// Turns the projections of one protocol into volumes, scan after scan, through a flow graph with fixed buffers.
/// One thread calls everything but views_done() and with_partial_volume().
class Reconstructor {
 public:
  enum class Feed {
    /// Frames come from a scanner: a batch is whatever has arrived. Buffers are made at once for two scans, so that one
    /// result can be held while the next forms. Holding more makes later scans allocate.
    live,
    /// Frames are all at hand: batches are full, so the result repeats bit for bit.
    stored,
  };

  /// Throws an InputError if the setup cannot give a right volume or does not fit in memory.
  /// The volume is cut into as many slabs as the GPUs' memory demands, and at least `least_slabs`.
  Reconstructor(Setup setup, BackendKind backend, Feed feed, int least_slabs = 1,
                const BackendMaker& make = make_backend);
  ~Reconstructor();

  const Setup& setup() const;

  /// Replaces the setup's, between scans. Throws an InputError if it is unusable, and then changes nothing.
  void set_flat_field(FlatField flat_field);

  /// Opens a scan, and drops any that is open. Throws an InputError if intensities have no flat.
  void begin();

  /// Queues a view that this scan does not have yet, in any order, and returns at once.
  /// Its frame must have passed check_frame_size().
  void add(Projection projection);

  /// Whether the open scan would leave this frame out, whatever the others show.
  bool would_discard(const Frame& frame) const;

  /// Waits for the queue, corrects for whatever is missing, and closes the scan, which needs at least one view.
  /// Rethrows the first error of a `load` or of the back end. Throws an InputError if every frame was discarded.
  Reconstruction finish();

  /// After finish(), until the next scan begins: the dose, saturation level and open field with which each view went
  /// in.
  std::vector<FrameCorrection> corrections() const;

  /// How many views of the open scan are in the volume.
  int views_done() const;

  /// Lends the open scan's unfinished sum, where the back end keeps it. `per_mm` times a voxel is its attenuation,
  /// scaled up by the weight so far. Returns false, without calling `look`, if no view is in it yet.
  bool with_partial_volume(const std::function<void(const Volume& sum, double per_mm)>& look) const;

 private:
  class State;
  explicit Reconstructor(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace conestream
