#include "service/protocol.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "journal/journal.hpp"
#include "stages/frames/frame_check.hpp"

namespace conestream {
namespace {

constexpr const char* kNoFlat =
    "there is no flat: send frames of kind 'flat' before the projections, or set detector.flat";

}  // namespace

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

std::shared_ptr<Reconstructor> make_live_reconstructor(const Setup& setup, BackendKind backend) {
  return std::make_shared<Reconstructor>(setup, backend, Reconstructor::Feed::live);
}

Protocol::Protocol(Setup setup, BackendKind backend, ReconstructorMaker make)
    : setup_(std::make_shared<const Setup>(std::move(setup))),
      setup_record_(journal::record_of(*setup_)),
      detector_key_(journal::record_of(Setup{setup_->protocol, setup_->detector}).checksum()),
      backend_(backend),
      make_(std::move(make)) {}

void Protocol::use(BackendKind backend) {
  reconstructor_ = make_(setup(), backend);
  backend_ = backend;
  applied_ = configured_;
}

void Protocol::leave_gpu() {
  reconstructor_.reset();
  backend_ = BackendKind::cpu;
}

void Protocol::check_place(const FrameMessage& message) const {
  check_frame_size(message.frame, setup().detector);
  if (message.kind == FrameKind::projection) {
    if (const int views = setup().geometry.views(); message.index < 0 || message.index >= views) {
      throw InputError("the views of protocol '{}' are numbered from 0 to {}", name(), views - 1);
    }
  } else if (setup().detector.values == Values::line_integrals) {
    throw InputError("detector.values is line_integrals, which takes no darks or flats");
  } else if (message.index >= kMaxCalibrationFrames) {
    throw InputError("darks and flats are numbered from 0 to at most {}", kMaxCalibrationFrames - 1);
  }
}

void Protocol::check(const FrameMessage& message) const {
  check_place(message);
  if (message.kind != FrameKind::projection) return;
  // Flats that are not averaged in yet may be on another scale than the ones before.
  static const FlatField unknown;
  check_frame_values(message.frame, setup().detector.values, recalibrated_ ? unknown : *in_force_);
}

bool Protocol::suits(const FrameMessage& message) const {
  try {
    check(message);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void Protocol::set_replaying(bool replaying) {
  if (replaying == before_replay_.has_value()) return;
  if (replaying) {
    const auto in_force = flat_field();
    before_replay_ = {std::exchange(darks_, {}), std::exchange(flats_, {}), in_force};
  } else {
    SetAside before = std::exchange(before_replay_, {}).value();
    darks_ = std::move(before.darks), flats_ = std::move(before.flats), in_force_ = before.in_force;
    recalibrated_ = false;
  }
}

bool Protocol::calibrate(const FrameMessage& message) {
  if (message.kind == FrameKind::flat) check_flat(message.frame, darks_.empty() ? in_force_->dark : darks_.mean());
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
    in_force_ =
        std::make_shared<FlatField>(FlatField{.dark = darks_.empty() ? in_force_->dark : darks_.mean(),
                                              .flat = flats_.empty() ? in_force_->flat : flats_.mean(),
                                              .dose = flats_.mean_dose() ? flats_.mean_dose() : configured_->dose});
    darks_.mark_used();
    flats_.mark_used();
  }
  return in_force_;
}

std::string Protocol::why_no_flat() const {
  return setup().detector.values == Values::intensity && configured_->flat.empty() && flats_.empty() ? kNoFlat : "";
}

void Protocol::begin(const std::shared_ptr<const FlatField>& flat_field) {
  if (setup().detector.values == Values::intensity && flat_field->flat.empty()) throw InputError("{}", kNoFlat);
  if (!reconstructor_) use(backend_);
  if (flat_field != applied_) reconstructor_->set_flat_field(*flat_field);
  applied_ = flat_field;
  reconstructor_->begin();
}

Protocols::Protocols(std::vector<Setup> setups, BackendKind backend, ReconstructorMaker make)
    : backend_(backend), make_(std::move(make)) {
  for (Setup& setup : setups) {
    if (find(setup.protocol)) throw InputError("two configurations have the protocol name '{}'", setup.protocol);
    protocols_.emplace_back(std::move(setup), backend, make_).use(backend);
  }
}

Protocol& Protocols::matching(Setup setup) {
  const journal::Record wanted = journal::record_of(setup);
  for (std::deque<Protocol>* list : {&protocols_, &retired_}) {
    for (Protocol& protocol : *list) {
      const journal::Record& record = protocol.setup_record();
      if (record.text == wanted.text && record.data.view() == wanted.data.view()) return protocol;
    }
  }
  const Protocol* namesake = find(setup.protocol);
  setup.idle_timeout_s = (namesake ? *namesake : protocols_.front()).setup().idle_timeout_s;
  // The GPU's memory belongs to the loaded ones.
  return retired_.emplace_back(std::move(setup), BackendKind::cpu, make_);
}

std::string Protocols::return_to_gpu() {
  try {
    for (Protocol& protocol : protocols_) {
      if (protocol.backend() == backend_) continue;
      protocol.use(backend_);
      logging::info("protocol '{}' is back on the GPU", protocol.name());
    }
    return "";
  } catch (const std::exception& error) {
    backend_ = BackendKind::cpu;
    for (Protocol& protocol : protocols_) {
      if (protocol.backend() != backend_) protocol.leave_gpu();
    }
    return error.what();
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
