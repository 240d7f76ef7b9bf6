#include "pipeline/backend_choice.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "cpu/device.hpp"
#include "gpu/device.hpp"

namespace conestream {

std::optional<std::string> why_no_cuda() {
  if constexpr (gpu::kBuilt) return gpu::why_unusable();
  return "this program was built without nvcc";
}

BackendKind choose_backend(std::string_view request) {
  if (request != "auto" && request != "cpu" && request != "cuda") {
    throw InputError("the back end must be auto, cpu or cuda, not '{}'", request);
  }
  const std::optional<std::string> obstacle = request == "cpu" ? std::nullopt : why_no_cuda();
  if (obstacle && request == "cuda") throw Error("the CUDA back end cannot run: {}", *obstacle);
  const BackendKind kind = obstacle || request == "cpu" ? BackendKind::cpu : BackendKind::cuda;
  logging::info("back end: {} ({}){}", name_of(kind), device_name(kind), obstacle ? "; no GPU: " + *obstacle : "");
  return kind;
}

std::string device_name(BackendKind kind) {
  if constexpr (gpu::kBuilt) {
    if (kind == BackendKind::cuda) return gpu::device_name();
  }
  return cpu::device_name();
}

}  // namespace conestream
