#pragma once

#include <variant>

#include "stages/motion/moving_body_steps.hpp"
#include "stages/motion/pose_steps.hpp"
#include "stages/steps/array_steps.hpp"
#include "stages/steps/body_steps.hpp"
#include "stages/steps/detail_steps.hpp"
#include "stages/steps/foreign_metal_steps.hpp"
#include "stages/steps/metal_steps.hpp"
#include "stages/steps/ray_steps.hpp"

namespace conestream {

/// Work that is done to each element of an array on its own, written once for both back ends.
///
/// A step holds pointers into volumes or stacks, and its extent(). It is called once for each (i, j, k) in that extent,
/// in any order and on many threads. To add a step, write it like the others and name it here.
struct ElementStep
    : std::variant<Fill, BinPixels, AddViews, SubtractFromViews, WeightedSum, Multiply, FilterAlong, Resample,
                   ShrinkViews, TakeSamples,  //
                   MarkOpenPixels, FindResiduals, FadeIntoShade, SampleNoise, CompareSignals,
                   ScaleScatter,  //
                   FindHardness, FindStepSizes, AddBackprojection, ShapeBody, FavourField, ContinueBeyondCone,
                   CapValues,                                                   //
                   AddDetail, RepeatEndSlices, SmoothAlongEdges, FinishVoxels,  //
                   FindSlicesAbove, Dilate, SharpenMetal, KeepUnmasked, SplitMetal, PasteMasked, AddMetalHardness,
                   MarkForeignShadows, BridgeMarked, MarkDense, FlattenField, BridgeResiduals,  //
                   LineariseViews, SetViewsUpright, WeighResiduals, FindFlatness, Flatten, WeighByPlace, SumViewColumns,
                   SumRows> {
  using variant::variant;
};

}  // namespace conestream
