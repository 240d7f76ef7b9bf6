#pragma once

#include <string>

#include "service/announcer.hpp"
#include "service/archive/calibration_store.hpp"
#include "service/monitor/service_health.hpp"
#include "service/scheduler.hpp"

/// What each kind of message does to the scan that owns it. That depends on the scan's state.
namespace conestream {

struct ServiceParts {
  Roster& roster;
  Protocols& protocols;
  MessageLog& log;
  ServiceHealth& health;
  CalibrationStore& calibrations;
  Scheduler& scheduler;
  Announcer& announcer;
  ScanMonitor& monitor;
};

/// Hands a message to one of the functions below, and lets the scheduler act. A bad message is rejected.
void route(const ServiceParts& service, const Message& message, const Origin& origin);
void reject(const ServiceParts& service, const std::string& cause, const Origin& origin);

/// `owner` is null if the message belongs to no scan so far. These throw an InputError for a bad message.
void take_start(const ServiceParts& service, const StartMessage& start, const Origin& origin, Scan* owner);
void take_end(const ServiceParts& service, const EndMessage& end, Scan* owner);
void take_dark_or_flat(const ServiceParts& service, const FrameMessage& message, const Origin& origin, Scan* owner);
void take_projection(const ServiceParts& service, const FrameMessage& message, const Origin& origin, Scan* owner);

}  // namespace conestream
