#pragma once

#include <cufft.h>

namespace conestream::gpu {

/// In-place complex transforms of a fixed number of rows, on one stream.
class FftPlan {
 public:
  FftPlan(int length, int rows, cudaStream_t stream);
  ~FftPlan();
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;

  void forward(float2* rows) const;
  void inverse(float2* rows) const;

 private:
  cufftHandle handle_ = 0;
};

}  // namespace conestream::gpu
