#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace conestream {

enum class BackendKind { cpu, cuda };

constexpr std::string_view name_of(BackendKind kind) { return kind == BackendKind::cpu ? "cpu" : "cuda"; }

/// Why the CUDA back end cannot run here, or nothing if it can.
std::optional<std::string> why_no_cuda();

/// Resolves "auto", "cpu" or "cuda", and logs the choice. "cuda" never falls back: it throws an Error.
BackendKind choose_backend(std::string_view request);

/// The processor that the back end runs on.
std::string device_name(BackendKind kind);

}  // namespace conestream
