#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "journal/record.hpp"
#include "pipeline/scanner/engine.hpp"
#include "pipeline/scanner/flat_field_keeper.hpp"

namespace conestream {

constexpr const char* kNoFlat =
    "there is no flat: send frames of kind 'flat' before the projections, or set detector.flat";

/// One configuration that scans can ask for by name, with what it keeps from scan to scan.
class Protocol {
 public:
  Protocol(Setup setup, BackendKind backend, ReconstructorMaker make);

  const Setup& setup() const { return *setup_; }
  const std::shared_ptr<const Setup>& shared_setup() const { return setup_; }
  const std::string& name() const { return setup().protocol; }
  const journal::Record& setup_record() const { return setup_record_; }

  FlatFieldKeeper& flat_fields() { return flat_fields_; }
  const FlatFieldKeeper& flat_fields() const { return flat_fields_; }
  Engine& engine() { return engine_; }

  /// Throws an InputError unless the frame's size and number suit this protocol.
  void check_place(const FrameMessage& message) const;

  /// The same, and also unless a projection's values are of the right kind for this flat field.
  void check(const FrameMessage& message, const FlatField& flat_field) const;
  bool suits(const FrameMessage& message, const FlatField& flat_field) const;

 private:
  std::shared_ptr<const Setup> setup_;
  journal::Record setup_record_;
  FlatFieldKeeper flat_fields_;
  Engine engine_;
};

inline CalibrationFrame calibration_frame(const FrameMessage& message) {
  return {message.kind, message.index, message.frame, message.dose};
}

/// The protocol for a scan. If `doubt` is set it is a guess: good enough to hold the frames, never to reconstruct them.
struct ProtocolChoice {
  Protocol* protocol = nullptr;
  std::string doubt;
};

/// The service's protocols, and which of them a scan gets.
class Protocols {
 public:
  /// Throws an InputError if two have one name.
  Protocols(std::vector<Setup> setups, BackendKind backend, ReconstructorMaker make = make_live_reconstructor);

  std::deque<Protocol>& loaded() { return protocols_; }
  BackendKind backend() const { return backend_; }

  /// For a journal's scan. If no loaded protocol has these settings any more, one is made that only such scans use.
  Protocol& matching(Setup setup);

  /// Tries the GPU again for those that left it. Some CUDA errors last as long as the process: if this was one, every
  /// protocol stays on the CPU for good, and the cause is returned, once.
  std::string return_to_gpu();

  /// The one that `start` asks for, or the first if it asks for none. Null if it names an unknown one.
  Protocol* named_by(const StartMessage& start);

  /// Throws an InputError if the frame does not suit the protocol that `start` asks for or, failing that, any.
  /// `calibration_key` names the scan's own darks and flats.
  ProtocolChoice choose(const std::optional<StartMessage>& start, const FrameMessage& first,
                        const std::string& calibration_key);

  std::string why_unknown(const StartMessage& start) const;

 private:
  Protocol* find(const std::string& name);

  BackendKind backend_;
  ReconstructorMaker make_;
  std::deque<Protocol> protocols_, retired_;
};

}  // namespace conestream
