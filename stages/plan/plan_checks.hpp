#pragma once

namespace conestream {

class ScanPlan;

/// Throws an InputError if the scan leaves no field of view about the axis, or if the volume lies outside it.
/// The plan need not have its slabs yet.
void check_plan(const ScanPlan& plan);

}  // namespace conestream
