#include "gpu/filter/cufft_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

namespace conestream::gpu {
namespace {

template <class Function>
bool find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

CufftLibrary load() {
  const std::string name = fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_LAZY);
  if (library == nullptr) library = dlopen((CONESTREAM_CUFFT_FOLDER "/" + name).c_str(), RTLD_LAZY);
  CufftLibrary found;
  if (library == nullptr || !find(library, "cufftPlan1d", found.plan_1d) ||
      !find(library, "cufftSetStream", found.set_stream) || !find(library, "cufftExecC2C", found.exec_c2c) ||
      !find(library, "cufftDestroy", found.destroy)) {
    found.failure =
        fmt::format("cuFFT is missing: install NVIDIA's package {}, or add the folder of {} to LD_LIBRARY_PATH",
                    CONESTREAM_CUFFT_PACKAGE, name);
  }
  return found;
}

}  // namespace

const CufftLibrary& cufft() {
  static const CufftLibrary library = load();
  return library;
}

}  // namespace conestream::gpu
