#pragma once

#include <filesystem>

#include "core/frame.hpp"
#include "core/setup.hpp"
#include "pipeline/backend_choice.hpp"

namespace conestream {

/// Writes one view as it is after each stage, as numbered TIFF files in `folder`.
void dump_stages(const std::filesystem::path& folder, const Setup& setup, BackendKind kind, int view,
                 const Frame& frame, std::optional<double> dose);

}  // namespace conestream
