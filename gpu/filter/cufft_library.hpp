#pragma once

#include <cufft.h>

#include <string>

namespace conestream::gpu {

/// cuFFT is loaded at its first use, so that a CUDA build also starts on a machine without CUDA's libraries.
struct CufftLibrary {
  std::string failure;  ///< If this is not empty, call none of the functions.
  decltype(&cufftPlan1d) plan_1d = nullptr;
  decltype(&cufftSetStream) set_stream = nullptr;
  decltype(&cufftExecC2C) exec_c2c = nullptr;
  decltype(&cufftDestroy) destroy = nullptr;
};

const CufftLibrary& cufft();

}  // namespace conestream::gpu
