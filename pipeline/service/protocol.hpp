#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/reconstructor.hpp"
#include "pipeline/service/message.hpp"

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

  bool empty() const { return mean_.count() == 0; }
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

/// One configuration, its reconstructor, and the darks and flats in force for it.
class Protocol {
 public:
  Protocol(Setup setup, BackendKind backend);

  const Setup& setup() const { return reconstructor_.setup(); }
  const std::string& name() const { return setup().protocol; }
  Reconstructor& reconstructor() { return reconstructor_; }

  /// Throws an InputError unless the frame's size, number and values suit this protocol.
  void check(const FrameMessage& message) const;
  bool suits(const FrameMessage& message) const;

  /// Takes a dark or a flat. Returns false for an identical repeat.
  bool calibrate(const FrameMessage& message);
  void close_used_sets();

  /// The configuration's, with whatever the stream has replaced.
  std::shared_ptr<const FlatField> flat_field();

  /// Opens a scan on the reconstructor. Throws an InputError if the flat field is missing or unusable.
  void begin(const std::shared_ptr<const FlatField>& flat_field);

 private:
  std::shared_ptr<const FlatField> in_force_, applied_;
  double configured_dose_ = in_force_->dose;
  Reconstructor reconstructor_;
  CalibrationSet darks_, flats_;
  bool recalibrated_ = false;
};

/// The protocol for a scan. If `doubt` is set it is a guess: good enough to hold the frames, never to reconstruct them.
struct ProtocolChoice {
  Protocol* protocol = nullptr;
  std::string doubt;
};

class Protocols {
 public:
  /// Throws an InputError if two have one name.
  Protocols(std::vector<Setup> setups, BackendKind backend);

  /// The one that `start` asks for, or the first if it asks for none. Null if it names an unknown one.
  Protocol* named_by(const StartMessage& start);

  /// Throws an InputError if the frame does not suit the protocol that `start` asks for or, failing that, any.
  ProtocolChoice choose(const std::optional<StartMessage>& start, const FrameMessage& first);

  std::string why_unknown(const StartMessage& start) const;

 private:
  Protocol* find(const std::string& name);

  std::deque<Protocol> protocols_;
};

}  // namespace conestream
