#pragma once

#include "pipeline/refine/detail/fine_plan.hpp"

namespace conestream {

/// What the first volume at full resolution shows. All but the flag are attenuations.
struct FirstLook {
  float tissue = 0;
  float graininess = 0;  ///< As measured in the volume, where anatomy adds to it.
  float noise = 0;       ///< As the photons' number predicts it.
  bool has_metal = false;
};

/// The passes that a scan needs.
struct Schedule {
  Schedule(const RefineSettings& settings, const ScanShape& shape, const FinePlan& plan, const FirstLook& look);

  int passes = 0;
  float step = 1;                ///< The share of the residuals' FDK that a pass adds.
  float momentum = 0;            ///< The share of a pass's change that the next one starts ahead by.
  float strength = 0, edge = 0;  ///< As for Smoothing.
};

}  // namespace conestream
