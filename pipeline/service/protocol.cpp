#include "pipeline/service/protocol.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "stages/frame_check.hpp"

namespace conestream {

bool CalibrationSet::add(const FrameMessage& message) {
  const std::size_t print = fingerprint(message);
  const bool same_set = !closed_ && message.scan == scan_;
  const auto held = fingerprints_.find(message.index);
  if (same_set && held != fingerprints_.end() && held->second == print) return false;
  if (!same_set || held != fingerprints_.end()) *this = {};
  scan_ = message.scan;
  fingerprints_[message.index] = print;
  mean_.add(message.frame);
  dose_sum_ += message.dose.value_or(0);
  doses_ += message.dose.has_value();
  return true;
}

Protocol::Protocol(Setup setup, BackendKind backend)
    : in_force_(std::make_shared<FlatField>(setup.detector.flat_field)),
      applied_(in_force_),
      reconstructor_(std::move(setup), backend, Reconstructor::Feed::live) {}

void Protocol::check(const FrameMessage& message) const {
  const Detector& detector = setup().detector;
  check_frame_size(message.frame, detector);
  if (message.kind == FrameKind::projection) {
    if (const int views = setup().geometry.views(); message.index >= views) {
      throw InputError("the views of protocol '{}' are numbered from 0 to {}", name(), views - 1);
    }
    // Flats that are not averaged in yet may be on another scale than the ones before.
    static const FlatField unknown;
    check_frame_values(message.frame, detector.values, recalibrated_ ? unknown : *in_force_);
  } else if (detector.values == Values::line_integrals) {
    throw InputError("detector.values is line_integrals, which takes no darks or flats");
  } else if (message.index >= kMaxCalibrationFrames) {
    throw InputError("darks and flats are numbered from 0 to at most {}", kMaxCalibrationFrames - 1);
  }
}

bool Protocol::suits(const FrameMessage& message) const {
  try {
    check(message);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

bool Protocol::calibrate(const FrameMessage& message) {
  const bool added = (message.kind == FrameKind::dark ? darks_ : flats_).add(message);
  recalibrated_ |= added;
  return added;
}

void Protocol::close_used_sets() {
  darks_.close_if_used();
  flats_.close_if_used();
}

std::shared_ptr<const FlatField> Protocol::flat_field() {
  if (std::exchange(recalibrated_, false)) {
    in_force_ = std::make_shared<FlatField>(FlatField{.dark = darks_.empty() ? in_force_->dark : darks_.mean(),
                                                      .flat = flats_.empty() ? in_force_->flat : flats_.mean(),
                                                      .dose = flats_.mean_dose().value_or(configured_dose_)});
    darks_.mark_used();
    flats_.mark_used();
  }
  return in_force_;
}

void Protocol::begin(const std::shared_ptr<const FlatField>& flat_field) {
  if (setup().detector.values == Values::intensity && flat_field->flat.empty()) {
    throw InputError("there is no flat: send frames of kind 'flat' before the projections, or set detector.flat");
  }
  if (flat_field != applied_) reconstructor_.set_flat_field(*flat_field);
  applied_ = flat_field;
  reconstructor_.begin();
}

Protocols::Protocols(std::vector<Setup> setups, BackendKind backend) {
  for (Setup& setup : setups) {
    if (find(setup.protocol)) throw InputError("two configurations have the protocol name '{}'", setup.protocol);
    protocols_.emplace_back(std::move(setup), backend);
  }
}

Protocol* Protocols::find(const std::string& name) {
  const auto found = std::ranges::find(protocols_, name, &Protocol::name);
  return found == protocols_.end() ? nullptr : &*found;
}

Protocol* Protocols::named_by(const StartMessage& start) {
  if (start.protocol) return find(*start.protocol);
  Protocol* hinted = start.protocol_hint ? find(*start.protocol_hint) : nullptr;
  return hinted ? hinted : &protocols_.front();
}

std::string Protocols::why_unknown(const StartMessage& start) const {
  std::string names;
  for (const Protocol& protocol : protocols_) names += (names.empty() ? "" : ", ") + protocol.name();
  return fmt::format("the start message names the protocol '{}', but the service has only: {}", *start.protocol, names);
}

ProtocolChoice Protocols::choose(const std::optional<StartMessage>& start, const FrameMessage& first) {
  if (Protocol* named = start ? named_by(*start) : nullptr) {
    named->check(first);
    return {named};
  }
  std::vector<Protocol*> suitable;
  for (Protocol& protocol : protocols_) {
    if (protocol.suits(first)) suitable.push_back(&protocol);
  }
  if (suitable.empty()) protocols_.front().check(first);  // Throws, with the cause.
  Protocol* longest = std::ranges::max(suitable, {}, [](Protocol* each) { return each->setup().geometry.views(); });
  if (start) return {longest, why_unknown(*start)};
  if (suitable.size() > 1) return {longest, "no start message said which protocol to use, and several suit the frames"};
  return {longest};
}

}  // namespace conestream
