#include "service/protocols.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "journal/journal.hpp"
#include "stages/frames/frame_check.hpp"

namespace conestream {
namespace {

/// Only a projection is judged by the flat field, which is too slow to average anew for every dark.
std::shared_ptr<const FlatField> flat_field_for(Protocol& protocol, const FrameMessage& message,
                                                const std::string& key) {
  FlatFieldKeeper& keeper = protocol.flat_fields();
  return message.kind == FrameKind::projection ? keeper.flat_field(key) : keeper.configured();
}

}  // namespace

Protocol::Protocol(Setup setup, BackendKind backend, ReconstructorMaker make)
    : setup_(std::make_shared<const Setup>(std::move(setup))),
      setup_record_(journal::record_of(*setup_)),
      flat_fields_(setup_),
      engine_(setup_, backend, std::move(make)) {}

void Protocol::check_place(const FrameMessage& message) const {
  if (message.kind != FrameKind::projection) return flat_fields_.check(calibration_frame(message));
  check_frame_size(message.frame, setup().detector);
  if (const int views = setup().geometry.views(); message.index < 0 || message.index >= views) {
    throw InputError("the views of protocol '{}' are numbered from 0 to {}", name(), views - 1);
  }
}

void Protocol::check(const FrameMessage& message, const FlatField& flat_field) const {
  check_place(message);
  if (message.kind == FrameKind::projection) check_frame_values(message.frame, setup().detector.values, flat_field);
}

bool Protocol::suits(const FrameMessage& message, const FlatField& flat_field) const {
  try {
    check(message, flat_field);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Protocols::Protocols(std::vector<Setup> setups, BackendKind backend, ReconstructorMaker make)
    : backend_(backend), make_(std::move(make)) {
  for (Setup& setup : setups) {
    if (find(setup.protocol)) throw InputError("two configurations have the protocol name '{}'", setup.protocol);
    protocols_.emplace_back(std::move(setup), backend, make_).engine().use(backend);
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
      if (protocol.engine().backend() == backend_) continue;
      protocol.engine().use(backend_);
      logging::info("protocol '{}' is back on the GPU", protocol.name());
    }
    return "";
  } catch (const std::exception& error) {
    backend_ = BackendKind::cpu;
    for (Protocol& protocol : protocols_) {
      if (protocol.engine().backend() != backend_) protocol.engine().leave_gpu();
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

ProtocolChoice Protocols::choose(const std::optional<StartMessage>& start, const FrameMessage& first,
                                 const std::string& calibration_key) {
  const auto check = [&](Protocol& protocol) {
    protocol.check(first, *flat_field_for(protocol, first, calibration_key));
  };
  if (Protocol* named = start ? named_by(*start) : nullptr) {
    check(*named);
    return {named};
  }
  std::vector<Protocol*> suitable;
  for (Protocol& protocol : protocols_) {
    if (protocol.suits(first, *flat_field_for(protocol, first, calibration_key))) suitable.push_back(&protocol);
  }
  if (suitable.empty()) check(protocols_.front());  // This throws, with the cause.
  Protocol* longest = std::ranges::max(suitable, {}, [](Protocol* each) { return each->setup().geometry.views(); });
  if (start) return {longest, why_unknown(*start)};
  if (suitable.size() > 1) return {longest, "no start message said which protocol to use, and several suit the frames"};
  return {longest};
}

}  // namespace conestream
