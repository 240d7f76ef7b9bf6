#include "core/error.hpp"
#include "gpu/filter/cufft_library.hpp"
#include "gpu/filter/fft.cuh"

namespace conestream::gpu {
namespace {

void check(cufftResult result, const char* action) {
  if (result == CUFFT_ALLOC_FAILED) throw Error("the GPU is out of memory: cuFFT could not {}", action);
  if (result != CUFFT_SUCCESS) throw Error("cuFFT could not {}: error {}", action, static_cast<int>(result));
}

}  // namespace

FftPlan::FftPlan(int length, int rows, cudaStream_t stream) {
  if (!cufft().failure.empty()) throw Error("{}", cufft().failure);
  check(cufft().plan_1d(&handle_, length, CUFFT_C2C, rows), "make a plan");
  check(cufft().set_stream(handle_, stream), "choose a stream");
}

FftPlan::~FftPlan() { cufft().destroy(handle_); }

void FftPlan::forward(float2* rows) const { check(cufft().exec_c2c(handle_, rows, rows, CUFFT_FORWARD), "transform"); }
void FftPlan::inverse(float2* rows) const { check(cufft().exec_c2c(handle_, rows, rows, CUFFT_INVERSE), "transform"); }

}  // namespace conestream::gpu
