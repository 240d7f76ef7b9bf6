#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string_view>

#include "transport/api/measure.hpp"

namespace conestream {

/// Keeps each scan's measures in a file in its folder, which is on disk when a call returns. Any thread may call it.
class MeasureBook {
 public:
  using Measures = std::map<int, Measure>;  ///< By id.

  static Measures read(const std::filesystem::path& folder);

  /// Each returns the measures as they then are. An id that the scan does not have gets NotFound.
  Measures add(const std::filesystem::path& folder, const Measure& measure);
  Measures replace(const std::filesystem::path& folder, std::string_view id, const Measure& measure);
  Measures remove(const std::filesystem::path& folder, std::string_view id);

 private:
  std::mutex changing_;
};

/// The measures, with their figures in this volume.
std::string measures_document(const MeasureBook::Measures& measures, const Volume& volume, Renderer& renderer);

/// From a request's body.
Measure parse_measure_text(const std::string& text);

}  // namespace conestream
