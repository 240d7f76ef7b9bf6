#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/scan/message.hpp"
#include "journal/record.hpp"
#include "pipeline/stream/reconstructor.hpp"

namespace conestream {

constexpr int kMaxCalibrationFrames = 10'000;

/// The darks, or the flats, that came with one scan.
class CalibrationSet {
 public:
  /// Starts afresh if the frame belongs to another set. Returns false for an identical repeat.
  bool add(const FrameMessage& message);

  /// Once a scan has used the set, a start message closes it, so that the same name can bring another.
  void mark_used() { used_ = true; }
  void close_if_used() { closed_ = used_; }

  int count() const { return mean_.count(); }
  bool empty() const { return count() == 0; }
  Image<float> mean() const { return mean_.mean(); }
  std::optional<double> mean_dose() const { return doses_ == 0 ? std::nullopt : std::optional(dose_sum_ / doses_); }

 private:
  std::string scan_;
  std::map<int, std::size_t> fingerprints_;
  FrameMean mean_;
  double dose_sum_ = 0;
  int doses_ = 0;
  bool used_ = false, closed_ = false;
};

/// Makes a reconstructor for live frames.
using ReconstructorMaker = std::function<std::shared_ptr<Reconstructor>(const Setup&, BackendKind)>;
std::shared_ptr<Reconstructor> make_live_reconstructor(const Setup& setup, BackendKind backend);

/// One configuration, its reconstructor, and the darks and flats in force for it.
class Protocol {
 public:
  /// Its reconstructor is made by use(), or else by the first begin().
  Protocol(Setup setup, BackendKind backend, ReconstructorMaker make);

  const Setup& setup() const { return *setup_; }
  const std::shared_ptr<const Setup>& shared_setup() const { return setup_; }
  const std::string& name() const { return setup().protocol; }

  const journal::Record& setup_record() const { return setup_record_; }
  /// Changes with the name, and with anything that the configuration says of the detector.
  std::uint32_t detector_key() const { return detector_key_; }

  BackendKind backend() const { return backend_; }
  const std::shared_ptr<Reconstructor>& reconstructor() const { return reconstructor_; }

  /// Makes a new reconstructor, between scans.
  void use(BackendKind backend);

  /// Lets go of a GPU that has failed, so that the next begin() is on the CPU.
  void leave_gpu();

  /// The part of check() that does not depend on the flat.
  void check_place(const FrameMessage& message) const;

  /// Throws an InputError unless the frame's size, number and values suit this protocol.
  void check(const FrameMessage& message) const;
  bool suits(const FrameMessage& message) const;

  /// Takes a dark or a flat. Returns false for an identical repeat, and throws an InputError for a useless flat.
  bool calibrate(const FrameMessage& message);
  void close_used_sets();

  /// Darks and flats that come during a replay last only until it is over.
  void set_replaying(bool replaying);
  const CalibrationSet& calibration_set(FrameKind kind) const { return kind == FrameKind::dark ? darks_ : flats_; }

  /// Empty unless a scan would have to bring its own.
  std::string why_no_flat() const;

  const std::shared_ptr<const FlatField>& configured_flat_field() const { return configured_; }

  /// The configuration's, with whatever the stream has replaced.
  std::shared_ptr<const FlatField> flat_field();

  /// Opens a scan on the reconstructor. Throws an InputError if the flat field is missing or unusable.
  void begin(const std::shared_ptr<const FlatField>& flat_field);

 private:
  std::shared_ptr<const Setup> setup_;
  journal::Record setup_record_;
  std::uint32_t detector_key_;
  std::shared_ptr<const FlatField> configured_{setup_, &setup_->detector.flat_field}, in_force_ = configured_, applied_;
  BackendKind backend_;
  ReconstructorMaker make_;
  std::shared_ptr<Reconstructor> reconstructor_;
  CalibrationSet darks_, flats_;
  bool recalibrated_ = false;

  struct SetAside {
    CalibrationSet darks, flats;
    std::shared_ptr<const FlatField> in_force;
  };
  std::optional<SetAside> before_replay_;
};

/// The protocol for a scan. If `doubt` is set it is a guess: good enough to hold the frames, never to reconstruct them.
struct ProtocolChoice {
  Protocol* protocol = nullptr;
  std::string doubt;
};

class Protocols {
 public:
  /// Throws an InputError if two have one name.
  Protocols(std::vector<Setup> setups, BackendKind backend, ReconstructorMaker make = make_live_reconstructor);

  std::deque<Protocol>& loaded() { return protocols_; }

  /// For a journal's scan. If no loaded protocol has these settings any more, one is made that only such scans use.
  Protocol& matching(Setup setup);

  /// Tries the GPU again for those that left it. Some CUDA errors last as long as the process: if this was one, every
  /// protocol stays on the CPU for good, and the cause is returned, once.
  std::string return_to_gpu();

  /// The one that `start` asks for, or the first if it asks for none. Null if it names an unknown one.
  Protocol* named_by(const StartMessage& start);

  /// Throws an InputError if the frame does not suit the protocol that `start` asks for or, failing that, any.
  ProtocolChoice choose(const std::optional<StartMessage>& start, const FrameMessage& first);

  std::string why_unknown(const StartMessage& start) const;

 private:
  Protocol* find(const std::string& name);

  BackendKind backend_;
  ReconstructorMaker make_;
  std::deque<Protocol> protocols_, retired_;
};

}  // namespace conestream
