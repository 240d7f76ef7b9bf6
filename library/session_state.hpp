#pragma once

#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "library/frames.hpp"
#include "library/result.hpp"
#include "pipeline/finished/renderer.hpp"
#include "pipeline/refine/refiner.hpp"
#include "pipeline/scanner/engine.hpp"
#include "pipeline/scanner/flat_field_keeper.hpp"

namespace conestream::detail {

/// A Session's scan. Frames, darks and flats are judged by the same code as the service's.
class SessionState {
 public:
  SessionState(const Setup& setup, BackendKind backend, Reconstructor::Feed feed);

  BackendKind backend() const { return engine_.backend(); }
  int views_pushed() const { return views_pushed_; }
  int views_done() const { return views_pushed_ > 0 ? reconstructor().views_done() : 0; }
  std::optional<Slice> slice(int axis, int index);

  void begin();
  void calibrate(FrameKind kind, const FrameView& frame, std::optional<double> dose);
  /// Copies the frame unless there is a `lender`, which may be empty.
  void push(int view, const FrameView& frame, const Readings& readings, const std::shared_ptr<const void>* lender);
  void push_from_gpu(int view, const FrameView& frame, const Readings& readings, void* cuda_stream);
  Result finish(LentFrames lent);
  Result refine(const Progress& progress);
  void cancel();
  Result reconstruct(const std::vector<FrameView>& frames, const std::vector<Readings>& readings, LentFrames lent,
                     const std::shared_ptr<const void>& owner);

 private:
  using Load = std::function<Frame()>;

  /// The scan that was finished last, until it is refined or the next one begins.
  struct Finished {
    Result quick;
    std::shared_ptr<const MeasuredScan> to_refine;  ///< Null if it needs no refining, or its frames were given back.
  };

  const Setup& setup() const { return *setup_; }
  Reconstructor& reconstructor() const { return *engine_.reconstructor(); }

  /// Throws if the calling thread would wait for its turn for ever.
  void check_caller() const;
  std::unique_lock<std::mutex> take_turn();

  // These need the turn.
  void open();
  void require_open() const;
  void start();
  void check_values(const Frame& frame) const;
  void borrow(int view, const void* pixels);
  void take(int view, const FrameView& frame, const Readings& readings, const Load& keep);
  void add(int view, Load load, const Readings& readings);
  Result conclude(bool may_keep_frames);
  Result hand_out(ResultState made);
  void close();
  void drop_frames();

  pid_t process_ = getpid();
  std::mutex turn_;
  std::atomic<std::thread::id> refining_thread_;
  std::atomic<int> waiting_cancels_ = 0, views_pushed_ = 0;
  bool is_open_ = false;
  bool is_started_ = false;  ///< The reconstructor has begun, with the darks and flats in force.
  std::uint64_t scans_opened_ = 0;
  int calibration_frames_ = 0;
  std::chrono::system_clock::time_point opened_at_;
  std::vector<Load> loads_;  ///< By view. They hold the frames, which are read again if a view must be redone.
  std::map<const void*, int> borrowed_;  ///< The view of each buffer that is read where it lies.
  FrameCopies copies_;
  Renderer renderer_;
  std::shared_ptr<RegionGrower> grower_ = std::make_shared<RegionGrower>();
  std::vector<std::shared_ptr<const Resident>> residents_;  ///< Of the last scan.
  std::optional<Finished> finished_;
  std::optional<Refiner> refiner_;
  std::shared_ptr<const Setup> setup_;
  FlatFieldKeeper flat_fields_{setup_};
  std::shared_ptr<const FlatField> flat_field_;  ///< The one that the scan was started with.
  Engine engine_;                                // Last, so that its reconstructor stops before the frames go.
};

}  // namespace conestream::detail
