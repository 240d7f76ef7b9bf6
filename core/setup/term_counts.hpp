#pragma once

// Kernels keep these lists in arrays of a fixed size.

namespace conestream {

constexpr int kMaxBeamHardeningTerms = 6;
constexpr int kMaxLagTerms = 4;

}  // namespace conestream
